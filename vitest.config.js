import { defineConfig } from 'vitest/config';

// End-to-end tests mostly wait, so more of them run at once than there are cores.
const shared = { testTimeout: 600_000, hookTimeout: 600_000, maxConcurrency: 3, maxWorkers: 3 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/setup.js',
    projects: [
      { test: { ...shared, name: 'core', include: ['test/**/*.test.js'], exclude: ['test/toolchains/**'] } },
      { test: { ...shared, name: 'toolchains', include: ['test/toolchains/**/*.test.js'] } },
    ],
  },
});
