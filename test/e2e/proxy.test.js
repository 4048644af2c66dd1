import { Server } from 'proxy-chain';
import { expect, onTestFinished, test } from 'vitest';
import { SAMPLE } from '../support/sample.js';
import { world } from '../support/world.js';

test("reaches the model and GitHub's API through the runner's proxy", async () => {
  const ports = new Set();
  const prepareRequestFunction = ({ port }) => void ports.add(String(port));
  const proxy = new Server({ host: '127.0.0.1', port: 0, prepareRequestFunction });
  await proxy.listen();
  onTestFinished(() => proxy.close(true));
  const w = await world({ script: { planner: { question: 'Which result do you expect?' } } });
  onTestFinished(w.close);

  const result = await w.run(w.labelled(SAMPLE.issue), { env: { HTTP_PROXY: `http://127.0.0.1:${proxy.port}` } });

  expect(result.outputs.outcome, result.log).toBe('needs-input');
  expect([...ports]).toEqual(expect.arrayContaining([w.model.url, w.gh.apiUrl].map((url) => new URL(url).port)));
  // V8 complains here of any flag that it does not know.
  expect(result.stderr).not.toMatch(/flag/);
  expect(w.violations()).toEqual([]);
});
