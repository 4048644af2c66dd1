import { expect, test } from 'vitest';
import { commitMessage } from '../../src/report/pull-request.ts';

test("a commit's title and summary cannot close an issue between them", () => {
  const origin = { state: { request: { title: 'An issue' } }, thread: { number: 1 } };
  const message = commitMessage(origin, { title: 'Small fixes', summary: '#12 is unrelated.' });

  expect(message).not.toMatch(/fixes\s+#12/);
  expect(message).toMatch(/^Small fixes.*\n\n.*#12 is unrelated\.\n\nRefs #1\n$/);
});
