const KEYWORDS = new Set(
  'type properties required additionalProperties items minItems enum const anyOf allOf $ref $defs definitions $schema description title default format pattern'.split(
    ' ',
  ),
);

const target = (root, { $ref }) =>
  $ref
    .split('/')
    .slice(1)
    .reduce((node, key) => node?.[key], root);

/** Why structured output would refuse these schemas, which are all those of one request. */
export function* schemaProblems(schemas) {
  const counts = { optional: 0, unions: 0 };
  for (const schema of schemas) yield* walk(schema, { root: schema, counts, open: [] });
  if (counts.optional > 24) yield `Schemas contain too many optional parameters (${counts.optional}); the limit is 24.`;
  if (counts.unions > 16)
    yield `Schemas contain too many parameters with union types (${counts.unions}); the limit is 16.`;
}

function* walk(node, { root, counts, open }) {
  if (open.includes(node)) return yield 'Recursive schemas are not supported.';
  const inner = { root, counts, open: [...open, node] };
  for (const key of Object.keys(node)) if (!KEYWORDS.has(key)) yield `Schema keyword '${key}' is not supported.`;
  if (node.minItems > 1) yield "For 'array' type, 'minItems' values other than 0 or 1 are not supported.";
  if ([node.type].flat().includes('object') && node.additionalProperties !== false) {
    yield "For 'object' type, 'additionalProperties' must be explicitly set to false.";
  }
  if (node.$ref) {
    if (!node.$ref.startsWith('#') || !target(root, node)) return yield `Reference '${node.$ref}' cannot be resolved.`;
    yield* walk(target(root, node), inner);
  }
  for (const [name, property] of Object.entries(node.properties ?? {})) {
    if (!node.required?.includes(name)) counts.optional++;
    if (property.anyOf || Array.isArray(property.type)) counts.unions++;
  }
  const children = [Object.values(node.properties ?? {}), node.items, node.anyOf, node.allOf].flat().filter(Boolean);
  for (const child of children) yield* walk(child, inner);
}

/** `value` with what the schema requires filled in as empty, false or null, and what it does not know left out. */
export function conform(node, value, root = node) {
  if (node.$ref) return conform(target(root, node), value, root);
  const types = (node.anyOf?.map((variant) => variant.type) ?? [node.type]).flat();
  if (value == null && types.includes('null')) return null;
  if (node.anyOf)
    return conform(
      node.anyOf.find((variant) => variant.type !== 'null'),
      value,
      root,
    );
  if (types.includes('array')) return (value ?? []).map((item) => conform(node.items ?? {}, item, root));
  if (!node.properties)
    return value ?? node.const ?? node.enum?.[0] ?? { string: '', boolean: false, object: {} }[types[0]] ?? 0;
  const kept = Object.entries(node.properties).filter(
    ([key]) => value?.[key] !== undefined || node.required?.includes(key),
  );
  return Object.fromEntries(kept.map(([key, property]) => [key, conform(property, value?.[key], root)]));
}
