/** An error reply, thrown from anywhere below a route. */
export class Refusal extends Error {
  constructor(status, message, { errors, headers } = {}) {
    super(message);
    Object.assign(this, { status, errors, headers });
  }
}

export function found(value) {
  if (value === undefined || value === null) throw new Refusal(404, 'Not Found');
  return value;
}

export function invalid(resource, detail) {
  const error = typeof detail === 'string' ? { code: 'custom', message: detail } : detail;
  return new Refusal(422, 'Validation Failed', { errors: [{ resource, ...error }] });
}

export function checkLengths(resource, { title, body }) {
  if (title && [...title].length > 256) throw invalid(resource, 'Title is too long (maximum is 256 characters)');
  if (body && [...body].length > 65536) throw invalid(resource, 'Body is too long (maximum is 65536 characters)');
}
