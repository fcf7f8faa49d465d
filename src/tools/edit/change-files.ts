import { type Static, Type } from 'typebox'
import { GatewayError, OvertakenError } from '../../errors.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { oneOf, optionalFlag, optionalText, RepoPath } from '../schemas.js'
import { Edits } from './editable.js'
import type { Done, FileArguments } from './file-actions.js'
import { deletePath, movePath, patchFiles, replaceText, restorePath, setExecutable, writeText } from './file-actions.js'
import { describePlace } from './outcome.js'

const MOST_CHANGES = 500

const FileChange = Type.Object({
  action: oneOf(
    ['replace', 'write', 'move', 'delete', 'chmod', 'restore'],
    'move, delete and restore also take a folder',
  ),
  path: Type.String(),
  old_text: Type.Optional(Type.String({ description: 'replace: exact text that occurs once' })),
  new_text: Type.Optional(Type.String({ description: 'replace' })),
  replace_all: optionalFlag('replace: every occurrence'),
  content: Type.Optional(Type.String({ description: 'write: the whole text' })),
  content_base64: Type.Optional(Type.String({ description: 'write: bytes instead' })),
  to: optionalText('move: the whole new path'),
  executable: optionalFlag('chmod'),
  from: optionalText('restore: a revision (default HEAD), or ours or theirs to resolve a conflict'),
  expected_blob: optionalText('Refuse if the file no longer has this blob id'),
})
type FileChange = Static<typeof FileChange>
type Detail = Exclude<keyof FileChange, 'action' | 'path' | 'expected_blob'>

/** What each action needs, and what it may be given besides. */
const DETAILS: Record<FileChange['action'], { needs: Detail[]; takes?: Detail[] }> = {
  replace: { needs: ['old_text', 'new_text'], takes: ['replace_all'] },
  write: { needs: ['content'], takes: ['executable', 'content_base64'] },
  move: { needs: ['to'] },
  delete: { needs: [] },
  chmod: { needs: ['executable'] },
  restore: { needs: [], takes: ['from'] },
}

export const changeFiles = defineTool({
  name: 'change_files',
  description: 'Edit, create, move, delete or restore files, or apply a patch. In order, and all or nothing.',
  effect: 'write',
  hints: { destructive: true },
  input: Type.Object({
    repo_path: RepoPath,
    changes: Type.Optional(Type.Array(FileChange, { maxItems: MOST_CHANGES })),
    patch: optionalText('A unified diff, applied after changes'),
  }),
  async run({ changes = [], patch }, context) {
    if (changes.length === 0 && patch === undefined)
      throw new GatewayError('invalid_value', 'Nothing to do. Pass changes or patch.')
    const edits = new Edits(context)
    const done: Done[] = []
    for (const [at, change] of changes.entries()) {
      done.push(
        await act(edits, change).catch((error) => {
          if (!(error instanceof GatewayError) || error instanceof OvertakenError || changes.length === 1) throw error
          throw new GatewayError(
            error.code,
            `Change ${at + 1} of ${changes.length} failed, so none was made. ${error.message}`,
            error.next,
          )
        }),
      )
    }
    if (patch !== undefined) done.push(await patchFiles(edits, patch))
    const lines = done.map(({ text, blob }) => (blob ? `${text} Blob: ${blob}` : text))
    return worded(edits.draft.plan(), async () => [...lines, await describePlace(context.repo)].join('\n'))
  },
})

async function act(edits: Edits, given: FileChange): Promise<Done> {
  const change = requireDetails(given)
  switch (change.action) {
    case 'replace':
      return replaceText(edits, change)
    case 'write': {
      const done = await writeText(edits, { ...change, content: contentOf(change) })
      if (given.executable !== undefined) await setExecutable(edits, change)
      return done
    }
    case 'move':
      return movePath(edits, change)
    case 'delete':
      return deletePath(edits, change, true)
    case 'chmod':
      return setExecutable(edits, change)
    case 'restore':
      return restorePath(edits, change)
  }
}

function contentOf({ content, content_base64 }: { content: string; content_base64?: string }): string | Buffer {
  if (!content_base64) return content
  if (content) throw new GatewayError('invalid_value', 'Pass content or content_base64, not both.')
  const bytes = Buffer.from(content_base64, 'base64')
  // Node skips what it cannot decode.
  const given = content_base64
    .replace(/\s/g, '')
    .replace(/={1,2}$/, '')
    .replaceAll('+', '-')
    .replaceAll('/', '_')
  if (bytes.toString('base64url') !== given) throw new GatewayError('invalid_value', 'content_base64 is not base64.')
  return bytes
}

/** A detail of another action is refused, not dropped. Empty, it is absent, since some clients fill in every field. */
function requireDetails({
  action,
  path,
  expected_blob,
  ...details
}: FileChange): Required<Omit<FileChange, 'expected_blob'>> & FileArguments {
  const { needs, takes = [] } = DETAILS[action]
  if (action === 'write' && details.content_base64 !== undefined) details.content ??= ''
  const missing = needs.filter(
    (name) => details[name] === undefined || (details[name] === '' && (name === 'old_text' || name === 'to')),
  )
  if (missing.length > 0)
    throw new GatewayError('invalid_value', `The action ${action} needs ${missing.join(' and ')}.`)
  const stray = (Object.keys(details) as Detail[]).filter(
    (name) => details[name] && !needs.includes(name) && !takes.includes(name),
  )
  if (stray.length > 0) throw new GatewayError('invalid_value', `The action ${action} takes no ${stray.join(' or ')}.`)
  return { ...(details as Required<typeof details>), action, path, expected_blob: expected_blob || undefined }
}
