import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { foldName, isWithin } from '../../files/paths.js'
import { entryAt } from '../../files/stamps.js'
import { GITLINK_MODE } from '../../git/diff.js'
import { isTrue } from '../../git/files/config.js'
import { listIgnored } from '../../git/ignore.js'
import { ignoresCase } from '../../git/repository/spelling.js'
import { LINK_MODE } from '../../journal/file-versions.js'
import { notAFile, sameName, withExecutableBit } from '../../operations/editing/draft.js'
import { applyPatch, readPatch } from '../../operations/editing/patch.js'
import { entriesToRestore, restoreInto } from '../../operations/editing/restore.js'
import { replaceAll, replaceIn, requireNoNewMarker } from '../../operations/editing/text-edits.js'
import { count, listSome } from '../../output/text.js'
import type { Plan } from '../../writes/plan.js'
import { worded } from '../../writes/plan.js'
import type { ToolContext } from '../context.js'
import { Edits } from './editable.js'

export interface FileArguments {
  path: string
  expected_blob?: string | undefined
}

/** What an action did, and the file's new blob id if it has one. */
export interface Done {
  text: string
  blob?: string
}

export async function replaceText(
  edits: Edits,
  {
    path: given,
    expected_blob,
    old_text,
    new_text,
    replace_all = false,
  }: FileArguments & { old_text: string; new_text: string; replace_all?: boolean },
): Promise<Done> {
  const path = await edits.path(given, { expectedBlob: expected_blob })
  const old = await edits.raw(path)
  if (old === undefined) throw new GatewayError('not_found', `There is no file '${given}'.`, 'create-file')
  const { settings, findSecrets } = edits.context
  const replacement = { oldText: old_text, newText: new_text, everywhere: replace_all, maxBytes: settings.maxFileBytes }
  const { raw, line, places } = replaceIn(old, replacement, given, findSecrets)
  if (replace_all && findSecrets(old).length > 0)
    edits.context.note(`Text in a redacted secret of ${path} is never replaced.`)
  return {
    text: `Edited ${path} ${places > 1 ? `in ${places} places, from` : 'at'} line ${line}.`,
    blob: await edits.draft.write(path, Buffer.from(raw, 'latin1')),
  }
}

export async function writeText(
  edits: Edits,
  { path: given, expected_blob, content }: FileArguments & { content: string | Buffer },
): Promise<Done> {
  const path = await edits.path(given, { expectedBlob: expected_blob })
  const old = await edits.raw(path)
  const raw = typeof content === 'string' ? replaceAll(old ?? '', content, given) : content.toString('latin1')
  requireNoNewMarker(old ?? '', raw, given)
  const blob = await edits.draft.write(path, Buffer.from(raw, 'latin1'))
  return { text: `${old === undefined ? 'Created' : 'Replaced'} ${path} (${raw.length} bytes).`, blob }
}

export async function deletePath(edits: Edits, args: FileArguments, mayBeFolder: boolean): Promise<Done> {
  const { path, files, isFolder } = await filesAt(edits, args)
  if (isFolder && !mayBeFolder) throw notAFile(args.path)
  for (const file of files) await edits.draft.set(file, null)
  return { text: `Removed ${path}${isFolder ? `/ (${count(files.length, 'file')})` : ''}.` }
}

export async function movePath(edits: Edits, args: FileArguments & { to: string }): Promise<Done> {
  const { path, files, isFolder } = await filesAt(edits, args)
  const { draft } = edits
  const to = await edits.path(args.to, { followLink: false })
  if (to === '' || (isFolder && isWithin(path, to)))
    throw new GatewayError(
      'invalid_value',
      `Cannot move '${args.path}' to '${args.to}'. Give the whole new path, outside the old one.`,
    )
  if (args.to !== args.path && ignoresCase(draft.repo) && foldName(to) === foldName(path))
    throw sameName(args.path, args.to)
  const moves = files.map((file) => [file, to + file.slice(path.length)] as const)
  await edits.requireWritable(moves.map(([, target]) => target))
  for (const [file, target] of moves) {
    if (await draft.file(target))
      throw new GatewayError('wrong_state', `'${target}' exists already. Delete it first to replace it.`)
    const moved = await draft.file(file)
    await draft.set(file, null)
    await draft.set(target, moved)
  }
  return { text: `Moved ${path} to ${to}${isFolder ? ` (${count(files.length, 'file')})` : ''}.` }
}

export async function setExecutable(
  edits: Edits,
  { path: given, expected_blob, executable }: FileArguments & { executable: boolean },
): Promise<Done> {
  const path = await edits.path(given, { expectedBlob: expected_blob })
  const { draft } = edits
  const file = await draft.file(path)
  if (!file)
    throw entryAt(join(draft.repo.top, path))
      ? notAFile(given)
      : new GatewayError('not_found', `There is no file '${given}'.`)
  await draft.set(path, { ...file, mode: withExecutableBit(file.mode, executable) })
  if (!isTrue(draft.repo.config.get('core.filemode') ?? 'true'))
    edits.context.note('core.fileMode is off here, so a commit will not record the mode.')
  return { text: `Made ${path} ${executable ? '' : 'not '}executable.` }
}

export async function restorePath(
  edits: Edits,
  { path: given, expected_blob, from = 'HEAD' }: FileArguments & { from?: string | undefined },
): Promise<Done> {
  const path = await edits.path(given, { followLink: false, expectedBlob: expected_blob })
  const { draft } = edits
  const restored = await entriesToRestore(draft.repo, path, from)
  await edits.requireWritable([...restored].flatMap(([name, entry]) => (entry?.mode === GITLINK_MODE ? [] : [name])))
  await restoreInto(draft, restored, edits.context.settings.maxSnapshotBytes)
  if (restored.size === 0) return { text: `${path || '.'} is already as in ${from}.` }
  const outcome =
    restored.size > 1 || !restored.has(path)
      ? ` (${count(restored.size, 'file')})`
      : restored.get(path)
        ? ''
        : ', where it is absent,'
  return { text: `Restored ${path || '.'} from ${from}${outcome} and staged it.` }
}

export async function patchFiles(edits: Edits, patch: string): Promise<Done> {
  const { context } = edits
  const results = await applyPatch(context, readPatch(patch), async (name) => {
    const path = await edits.path(join(context.repo.top, name), { followLink: false })
    const file = await edits.draft.file(path)
    if (path !== name || file?.mode === LINK_MODE)
      throw new GatewayError(
        'path_not_allowed',
        `The patch names '${name}', which is a link, behind one, or in another worktree.`,
      )
    return file
      ? { bytes: (await edits.draft.bytes(path)) as Buffer, executable: Boolean(file.mode & 0o100) }
      : undefined
  })
  for (const [name, file] of results) if (!file) await edits.draft.set(name, null)
  for (const [name, file] of results) if (file) await edits.draft.write(name, file.bytes, file.executable)
  return { text: `Patched ${listSome([...results.keys()], 50)}.` }
}

/** A file or link, or the files of a folder. Ignored ones stay where they are. */
async function filesAt(
  edits: Edits,
  { path: given, expected_blob }: FileArguments,
): Promise<{ path: string; files: string[]; isFolder: boolean }> {
  const path = await edits.path(given, { followLink: false, expectedBlob: expected_blob })
  const { draft } = edits
  if (await draft.file(path)) return { path, files: [path], isFolder: false }
  if (path === '') throw notAFile(given)
  const files = await draft.filesIn(path)
  if (files.length === 0)
    throw entryAt(join(draft.repo.top, path))
      ? notAFile(given)
      : new GatewayError('not_found', `There is no file '${given}'.`)
  await edits.requireWritable(files)
  const ignored = await listIgnored(draft.repo, path)
  if (ignored.length > 0) edits.context.note(`Left in place, being ignored by git: ${listSome(ignored)}`)
  return { path, files, isFolder: true }
}

/** The plan of a tool that changes one file. */
export async function planOne(context: ToolContext, act: (edits: Edits) => Promise<Done>): Promise<Plan<string>> {
  const edits = new Edits(context)
  const { text, blob } = await act(edits)
  return worded(edits.draft.plan(), () => (blob ? `${text}\nBlob: ${blob}` : text))
}
