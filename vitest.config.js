import { defineConfig } from 'vitest/config';

const shared = { testTimeout: 240_000, hookTimeout: 240_000, maxConcurrency: 2 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/setup.js',
    projects: [
      { test: { ...shared, name: 'core', include: ['test/**/*.test.js'], exclude: ['test/toolchains/**'] } },
      { test: { ...shared, name: 'toolchains', include: ['test/toolchains/**/*.test.js'], testTimeout: 600_000 } },
    ],
  },
});
