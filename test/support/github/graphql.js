import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { queryRoot } from './graphql-nodes.js';
import { admit, jsonReply, parseBody, refusalReply } from './rest.js';

const require = createRequire(import.meta.url);
let schema;

export function serveGraphql(site, exchange) {
  const { entry } = exchange;
  try {
    admit(site, exchange);
    entry.body = parseBody(exchange.body);
    return jsonReply(site, entry, { status: 200, body: answer(site, entry) });
  } catch (error) {
    return refusalReply(site, entry, error);
  }
}

function answer(site, { body, token }) {
  const { buildSchema, defaultFieldResolver, graphqlSync } = require('graphql');
  // The package exports only a module that also loads the schema's 6 MB JSON form.
  const file = join(dirname(require.resolve('@octokit/openapi/package.json')), '../graphql-schema/schema.graphql');
  schema ??= buildSchema(readFileSync(file, 'utf8'), { assumeValid: true, noLocation: true });
  const fieldResolver = (source, args, context, info) => {
    if (!(info.fieldName in source))
      throw new Error(`The stand-in does not serve ${info.parentType}.${info.fieldName}`);
    return defaultFieldResolver(source, args, context, info);
  };
  const rootValue = queryRoot(site, token);
  const result = graphqlSync({ schema, source: body.query, variableValues: body.variables, rootValue, fieldResolver });
  const errors = result.errors?.map((error) => ({ type: error.originalError?.type, ...error.toJSON() }));
  for (const error of errors ?? []) if (!error.type) site.violations.push(`GraphQL: ${error.message}`);
  return { data: result.data, errors };
}
