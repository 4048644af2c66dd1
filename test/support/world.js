import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startGitHub } from './github/index.js';
import { startModel } from './model.js';
import { startAction } from './runner.js';
import { SAMPLE } from './sample.js';

/** A GitHub with a repository, a scripted model and a runner, wired together. Other options go to `startGitHub`. */
export async function world({ files = SAMPLE.files, script, model: modelOptions, job: defaults, ...settings } = {}) {
  const gh = await startGitHub({ files, ...settings });
  const model = await startModel(script, { identityTokens: gh.site.identityTokens, ...modelOptions });
  const jobs = [];

  async function start(event, { script: next, ...options } = {}) {
    if (next) model.play(next);
    const inputs = { ...defaults?.inputs, ...options.inputs };
    const job = await startAction({ gh, model, event, ...defaults, ...options, inputs });
    jobs.push({ job, options });
    return job;
  }

  const run = async (event, options) => (await start(event, options)).done;

  return {
    ...{ gh, model, start, run },
    rerun(earlier, options) {
      const first = jobs.find(({ job }) => job.run === earlier.run);
      return run(earlier.event, { ...first.options, ...options, rerun: earlier });
    },
    /** A stranger's issue that a maintainer has labelled. */
    labelled: (issue = SAMPLE.issue) => gh.maintainer.label(gh.stranger.openIssue(issue)),
    violations: () => [...gh.violations, ...model.violations],
    async close() {
      await Promise.allSettled(jobs.map(({ job }) => job.kill()));
      model.close();
      gh.close();
      for (const { job } of jobs) {
        spawnSync('chmod', ['-R', 'u+rwX', job.folder]);
        rmSync(job.folder, { recursive: true, force: true, maxRetries: 3 });
      }
    },
  };
}

/** Resolves with the first truthy value of `probe`. */
export async function until(probe, { seconds = 60 } = {}) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(20)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Still false after ${seconds} s: ${probe}`);
}
