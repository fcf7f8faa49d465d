import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { defineTool } from '../define.js'
import { RepoPath, text } from '../schemas.js'
import { ExpectedBlob, editable, planReplacement, readRaw, toRaw, withCrlf } from './editable.js'

const MOST_COUNTED = 20

interface Span {
  start: number
  end: number
}

export const editFile = defineTool({
  name: 'edit_file',
  description:
    'Replace the one place in a file where old_text stands. For a new file or a whole rewrite use write_file.',
  effect: 'write',
  input: Type.Object({
    repo_path: RepoPath,
    path: text('The file'),
    old_text: Type.String({ minLength: 1, description: 'Exact text, with enough around it to match only once' }),
    new_text: text('What takes its place'),
    expected_blob: ExpectedBlob,
  }),
  async run({ path, old_text, new_text, expected_blob }, context) {
    const file = await editable(context, path, expected_blob)
    const old = readRaw(file, context)
    if (old === undefined) throw new GatewayError('not_found', `There is no file '${path}'. Create it with write_file.`)
    const secrets = context.findSecrets(old)
    const { start, end } = onlyMatch(old, toRaw(old_text), secrets, path)
    const lineEnd = old.indexOf('\n', start)
    const usesCrlf = old[(lineEnd < 0 ? old.lastIndexOf('\n') : lineEnd) - 1] === '\r'
    const raw = old.slice(0, start) + toRaw(usesCrlf ? withCrlf(new_text) : new_text) + old.slice(end)
    requireStillHidden(secrets, start, raw.length - old.length, context.findSecrets(raw))
    return planReplacement(
      file,
      old,
      raw,
      context,
      (blob) => `Edited ${file.path} at line ${lineAt(old, start)}.\nBlob: ${blob}`,
    )
  },
})

/** Matches inside a secret are dropped before counting, so that no answer tells what a secret holds. */
function onlyMatch(content: string, wanted: string, secrets: Span[], path: string): Span {
  const matches: Span[] = []
  // Models write LF, whatever the file has.
  for (const form of new Set([wanted, withCrlf(wanted)])) {
    for (
      let start = content.indexOf(form);
      start >= 0 && matches.length < MOST_COUNTED;
      start = content.indexOf(form, start + 1)
    ) {
      const end = start + form.length
      const splitsLineEnd = form.startsWith('\n') && content[start - 1] === '\r'
      if (!splitsLineEnd && !secrets.some((secret) => secret.start < end && start < secret.end))
        matches.push({ start, end })
    }
  }
  const [match] = matches
  if (match && matches.length === 1) return match
  if (!match) {
    const hint = secrets.length > 0 ? ' Text in or across a redacted secret never matches.' : ''
    throw new GatewayError('not_found', `old_text was not found in '${path}'. Copy it exactly from read_file.${hint}`)
  }
  const lines = matches.map(({ start }) => lineAt(content, start)).join(', ')
  throw new GatewayError(
    'invalid_value',
    `old_text is ambiguous: it matches ${matches.length}${matches.length === MOST_COUNTED ? ' or more' : ''} times in '${path}', at lines ${lines}. Add text around it.`,
  )
}

/** Some secrets are known by the text around them, which an edit could change to uncover them. */
function requireStillHidden(before: Span[], editAt: number, growth: number, after: Span[]): void {
  for (const { start, end } of before) {
    const shift = start >= editAt ? growth : 0
    if (after.some((secret) => secret.start < end + shift && secret.end >= end + shift)) continue
    throw new GatewayError(
      'check_failed',
      'That edit would uncover a redacted secret beside it. To take the secret out, use write_file.',
    )
  }
}

function lineAt(content: string, offset: number): number {
  return content.slice(0, offset).split('\n').length
}
