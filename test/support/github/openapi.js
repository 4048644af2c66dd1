import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import Ajv from 'ajv';

export const VERSIONS = ['2022-11-28', '2026-03-10'];
const NOT_FOR_AJV = /^(x-|example|description$|title$|format$|nullable$|discriminator$|default$)/;

let document;
const contracts = new Map();

/** GitHub's REST description as of one API version. Schemas are converted and compiled on first use. */
export function contract(version = VERSIONS[0]) {
  // The package's index would load every edition, 400 MB of them.
  const file = createRequire(import.meta.url).resolve('@octokit/openapi/generated/api.github.com.json');
  document ??= JSON.parse(readFileSync(file, 'utf8'));
  if (!contracts.has(version)) contracts.set(version, new Contract(version));
  return contracts.get(version);
}

class Contract {
  #ajv = new Ajv({ strict: false, validateSchema: false, inlineRefs: false, code: { optimize: false } });
  #resolved = new Map();
  #added = new Set();
  #validators = new WeakMap();

  constructor(version) {
    this.version = version;
  }

  operation(method, path) {
    return this.resolve({ $ref: `#/paths/${path.replaceAll('/', '~1')}/${method.toLowerCase()}` });
  }

  resolve(node) {
    if (!node?.$ref) return node;
    if (!this.#resolved.has(node.$ref)) {
      const target = pointer(node.$ref).reduce((parent, key) => parent[key], document);
      const changes = (target['x-github-breaking-changes'] ?? []).filter((change) => change.version <= this.version);
      this.#resolved.set(node.$ref, this.resolve(changes.map((change) => change.patch).reduce(patched, target)));
    }
    return this.#resolved.get(node.$ref);
  }

  /** Why `value` does not fit `schema`, if it does not. */
  problem(schema, value) {
    if (!this.#validators.has(schema)) this.#validators.set(schema, this.#ajv.compile(this.#convert(schema)));
    const validate = this.#validators.get(schema);
    return validate(value) ? undefined : this.#ajv.errorsText(validate.errors.slice(0, 4));
  }

  /** Adds the required fields that `value` lacks, and drops those that this schema does not have. */
  fill(node, value) {
    const schema = this.resolve(node);
    if (value === undefined) return this.#blank(schema);
    if (value === null || typeof value !== 'object') return value;
    if (Array.isArray(value)) return schema.items ? value.map((item) => this.fill(schema.items, item)) : value;
    if (schema.allOf?.length === 1) return this.fill(schema.allOf[0], value);
    if (!schema.properties || schema.additionalProperties) return value;
    const kept = Object.entries(schema.properties).filter(
      ([key]) => value[key] !== undefined || schema.required?.includes(key),
    );
    return Object.fromEntries(kept.map(([key, property]) => [key, this.fill(property, value[key])]));
  }

  #blank(schema) {
    if (schema.nullable) return null;
    if (schema.enum) return schema.enum[0];
    const variants = schema.allOf ?? schema.oneOf ?? schema.anyOf;
    if (variants) return this.fill(variants[0], undefined);
    if (schema.type === 'string') return schema.format === 'date-time' ? '2020-01-01T00:00:00Z' : '';
    return { integer: 0, number: 0, boolean: false, array: [] }[schema.type] ?? this.fill(schema, {});
  }

  #convert(schema) {
    if (typeof schema !== 'object') return schema;
    if (schema.$ref) return { $ref: this.#add(schema) };
    const result = {};
    for (const [key, value] of Object.entries(schema)) {
      if (NOT_FOR_AJV.test(key)) continue;
      if (key === 'properties') {
        result[key] = Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, this.#convert(inner)]));
      } else if (key === 'items' || key === 'additionalProperties') result[key] = this.#convert(value);
      // The description's `oneOf` variants overlap, so real replies too match several.
      else if (/^(all|any|one)Of$/.test(key)) result[key.replace('one', 'any')] = value.map((v) => this.#convert(v));
      else result[key] = value;
    }
    return schema.nullable ? { anyOf: [result, { type: 'null' }] } : result;
  }

  #add(reference) {
    const name = pointer(reference.$ref).at(-1);
    if (!this.#added.has(name)) {
      this.#added.add(name);
      this.#ajv.addSchema(this.#convert(this.resolve(reference)), name);
    }
    return name;
  }
}

/** `value` completed as the named schema, for webhook payloads and for the parts of a reply that have variants. */
export function shaped(name, value) {
  return contract().fill({ $ref: `#/components/schemas/${name}` }, value);
}

function pointer(text) {
  return text
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/'));
}

/** A version's changes come as a JSON merge patch, or as a list of JSON Patch operations. */
function patched(target, patch) {
  if (!Array.isArray(patch)) return merged(target, patch);
  const copy = structuredClone(target);
  for (const { op, path, value } of patch) {
    const keys = pointer(path);
    const last = keys.pop();
    const parent = keys.reduce((node, key) => node?.[key], copy) ?? {};
    if (op !== 'remove') parent[last === '-' ? parent.length : last] = value;
    else if (Array.isArray(parent)) parent.splice(Number(last), 1);
    else delete parent[last];
  }
  return copy;
}

function merged(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}
