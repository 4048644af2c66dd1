import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Finding } from '../goal/evidence.ts';
import type { Case, Evaluator } from '../goal/ports.ts';
import { Stop, type Verdict } from '../goal/verdict.ts';
import { tagged } from '../text/clean.ts';
import { ask } from './ask.ts';
import {
  type Briefing,
  sections,
  showContract,
  showFiles,
  showHosted,
  showPictures,
  showRequest,
  showRun,
} from './briefing.ts';
import { BadPrompt, type Model } from './model.ts';
import { contextOf } from './prices.ts';
import { EVALUATOR } from './prompts.ts';

/** Above this, findings of one kind share an id, to keep the answer's schema small. */
const MAX_FINDING_IDS = 24;
const TYPICAL_VERDICT = { input: 30_000, output: 4000 };
/** Code has fewer characters a token than this, so a longer text is refused with no call. */
const MAX_CHARS_PER_TOKEN = 4;

export interface EvaluatorOptions {
  model: Model;
  briefing: Briefing;
  subjects: string[];
  /** The answers that the worker got from `github_read`, by path. */
  reads: Map<string, string>;
}

export function createEvaluator(options: EvaluatorOptions): Evaluator {
  const { model, briefing, reads } = options;
  const { input, output } = TYPICAL_VERDICT;
  const usdPerOutputToken = model.rate('output', input);
  return {
    reserve: { usd: input * model.rate('input', input) + output * usdPerOutputToken, usdPerOutputToken },

    fingerprint({ stage, proof, gaveUp }: Case): string {
      const shown = proof.demonstrations.map(({ after }) => after.command);
      const facts = [
        showRequest(briefing),
        stage.contract,
        stage.baseTree,
        proof.tree,
        !proof.failure,
        gaveUp,
        shown,
        [...reads],
      ];
      return createHash('sha256').update(JSON.stringify(facts)).digest('hex');
    },

    async judge(evidence: Case): Promise<Verdict> {
      const { findings, tooLarge, files } = evidence.proof;
      const ids = idsOf(findings);
      const text = showCase(options, evidence, ids);
      const unreadable = new Stop({
        outcome: 'needs-input',
        reason: `The change (${files.length} files) is too large for \`${model.options.name}\` to read whole, and Goalpost never passes a change that was not read. Review it yourself, split the goal, or set \`evaluator-model\` to a model with a larger context.`,
      });
      if (tooLarge || text.length > contextOf(model.options.name) * MAX_CHARS_PER_TOKEN) throw unreadable;
      try {
        const answer = await ask(model, { system: EVALUATOR, text, images: showPictures(briefing) }, answerFor(ids));
        const { findings: accounts, ...verdict } = answer;
        const reason = verdict.reason.trim() || 'The evaluator gave no reason.';
        return { ...verdict, reason, accounts: ids.map((id) => accounts[id] ?? '') };
      } catch (error) {
        throw error instanceof BadPrompt && error.kind === 'too-long' ? unreadable : error;
      }
    },
  };
}

function idsOf(findings: Finding[]): string[] {
  const kinds = [...new Set(findings.map(({ kind }) => kind))];
  return findings.map(({ kind }, index) => `F${(findings.length > MAX_FINDING_IDS ? kinds.indexOf(kind) : index) + 1}`);
}

/** Each finding is a required field, so the API itself makes the evaluator account for it. Evidence comes before the verdict. */
function answerFor(ids: string[]): z.ZodType<Omit<Verdict, 'accounts'> & { findings: Record<string, string> }> {
  return z.object({
    criteria: z.array(z.object({ criterion: z.string(), evidence: z.string(), met: z.boolean() })),
    findings: z.object(Object.fromEntries(ids.map((id) => [id, z.string()]))),
    reason: z.string(),
    verdict: z.enum(['met', 'not_met', 'impossible', 'needs_input']),
    title: z.string(),
    summary: z.string(),
    description: z.string(),
  });
}

function showCase(
  { briefing, subjects, reads }: EvaluatorOptions,
  { stage, proof, gaveUp }: Case,
  ids: string[],
): string {
  const files = proof.files.map(({ status, path, from, summarised }) =>
    [status, from && `${from} ->`, path, summarised && `(${summarised}: summarised)`].filter(Boolean).join(' '),
  );
  return sections(
    showRequest(briefing),
    showFiles('file_before_change', briefing.files),
    showContract(stage.contract),
    stage.contract.aboutCi && showHosted(briefing.hosted),
    stage.baseline.broken && showRun('build_before', stage.baseline.broken),
    ...stage.baseline.checks.map((run) =>
      showRun('check_before', run, run.status !== 'passed' || run.check.expect === 'observe'),
    ),
    ...proof.checks.map((run) => showRun('check_after', run)),
    proof.failure && tagged('harness_says_not_met', proof.failure.reason),
    ...proof.withoutFix.map((run) => showRun('without_fix', run)),
    ...proof.demonstrations.flatMap(({ before, after }) => [
      showRun('demonstration_before', before),
      showRun('demonstration_after', after),
    ]),
    ...[...reads].map(([path, answer]) => tagged('github_read', answer, { path })),
    ...proof.findings.map(({ kind, file, detail }, index) =>
      tagged('finding', detail, { id: ids[index] as string, kind, file }),
    ),
    !proof.tested && 'No check exercised this change.',
    files.length > 0 ? tagged('changed_files', files.join('\n')) : 'Nothing was changed.',
    proof.diff && tagged('diff', proof.diff),
    gaveUp !== undefined && tagged('agent_gave_up', gaveUp),
    subjects.length > 0 && tagged('recent_commit_subjects', subjects.join('\n')),
    briefing.template && tagged('template', briefing.template),
    'Give your verdict on the request at the top.',
  );
}
