import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import * as z from 'zod';
import { Fault } from '../goal/errors.ts';
import { BadPrompt, type Block, type Model, refusalOf, textBlock, textOf } from './model.ts';
import { estimateTokens } from './prices.ts';

const ATTEMPTS = 3;
const FIRST_MAX_TOKENS = 16_000;
export const IMAGE_TOKENS = 2000;

interface Shape {
  type?: string;
  enum?: unknown[];
  items?: Shape;
  properties?: Record<string, Shape>;
}

/** One question with a structured answer. A cut-off or unreadable answer is asked for again, and never used. */
export async function ask<T>(
  model: Model,
  question: { system: string; text: string; images: Block[] },
  answer: z.ZodType<T>,
): Promise<T> {
  const { role, provider } = model.options;
  const schema = transformJSONSchema(z.toJSONSchema(answer));
  const messages = [{ role: 'user' as const, content: [...question.images, textBlock(question.text)] }];
  const size = {
    cached: 0,
    fresh: estimateTokens(question.system + question.text) + question.images.length * IMAGE_TOKENS,
  };
  let format: { system: string; schema?: typeof schema } = { system: question.system, schema };
  let maxTokens = FIRST_MAX_TOKENS;
  let problem = '';
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const reply = await model.call({ ...format, messages, maxTokens, size }).catch((error: unknown) => {
      if (!(error instanceof BadPrompt && error.kind === 'bad-format' && provider.structuredOutput === 'unsure'))
        throw error;
      format = {
        system: `${question.system}\n\nAnswer with one JSON object and nothing else. Its schema: ${JSON.stringify(schema)}`,
      };
      return model.call({ ...format, messages, maxTokens, size });
    });
    if (reply.stop_reason === 'refusal') throw refusalOf(role, reply);
    if (reply.stop_reason === 'model_context_window_exceeded') throw new BadPrompt('too-long', reply.stop_reason);
    if (reply.stop_reason === 'max_tokens') maxTokens *= 2;
    const parsed = reply.stop_reason === 'end_turn' ? readAnswer(textOf(reply), schema, answer) : undefined;
    if (parsed !== undefined) return parsed;
    problem = reply.stop_reason === 'end_turn' ? 'it did not fit the schema' : `it stopped with ${reply.stop_reason}`;
  }
  throw new Fault(
    `The ${role} gave no readable answer in ${ATTEMPTS} tries (${problem}). Try again, or choose another model.`,
  );
}

export function readAnswer<T>(text: string, shape: Shape, answer: z.ZodType<T>): T | undefined {
  try {
    const json: unknown = JSON.parse(text.replace(/^```(?:json)?|```$/g, ''));
    return json ? answer.parse(withBlanks(json, shape)) : undefined;
  } catch {
    return undefined;
  }
}

const BLANKS: Record<string, unknown> = { string: '', number: 0, boolean: false, array: [], object: {} };

/** A missing, null or false field means "none", and the API does not promise the letter case of enums. */
function withBlanks(given: unknown, shape: Shape): unknown {
  if (shape.enum) return typeof given === 'string' ? given.toLowerCase() : given;
  const value = given || BLANKS[shape.type ?? ''];
  const { items, properties } = shape;
  if (items && Array.isArray(value)) return value.map((item) => withBlanks(item, items));
  if (!properties || typeof value !== 'object' || (Array.isArray(value) && value.length > 0)) return value;
  const fields = value as Record<string, unknown>;
  return Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, withBlanks(fields[name], field)]));
}
