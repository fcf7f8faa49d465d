import { randomBytes } from 'node:crypto'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { withScratchFolder } from '../../files/scratch.js'
import { entryAt } from '../../files/stamps.js'
import { applyInFolder, pathsInPatch } from '../../git/apply.js'
import { looksBinary } from '../../git/objects.js'
import type { Repository } from '../../git/repository/repository.js'
import type { WriteContext } from '../context.js'
import { placeHunks } from './place-hunks.js'
import type { Span } from './text-edits.js'
import {
  isNotUtf8,
  requireNoNewMarker,
  requireSafeChange,
  requireStillHidden,
  toRaw,
  usesOnlyCrlf,
  withCrlf,
} from './text-edits.js'
import { type FilePatch, formatFilePatch, parseUnifiedDiff, sideOf } from './unified-diff.js'

export interface PatchedFile {
  bytes: Buffer
  executable: boolean
}

export interface Patch {
  files: FilePatch[]
  /** How many leading folders of its paths, such as `a/`, are not part of them. */
  strip: number
}

/** A unified diff as models and editors really write one. */
export function readPatch(given: string): Patch {
  const unified = given.replace(/^\ufeff/, '')
  const hasCrlfHeaders = /^(@@.*|diff --git .*)\r$/m.test(unified) && !/^@@.*(?<!\r)\n/m.test(unified)
  const text = (hasCrlfHeaders ? unified.replace(/\r\n/g, '\n') : unified).replace(
    /\n-- \n\d+\.\d.*\n*(?=$|From )/g,
    '\n',
  )
  const files = parseUnifiedDiff(toRaw(text))
  if (files.length === 0 || files.some(({ header, hunks }) => hunks.length === 0 && header.at(-1)?.startsWith('+++ ')))
    throw new GatewayError(
      'invalid_value',
      'Invalid patch: it is not a unified diff. Each file needs --- and +++ lines, then @@ hunks.',
    )
  const hasPrefixes = files.some(({ header }) =>
    header.some((line) => /^(--- |\+\+\+ |diff --git )"?[ab]\//.test(line)),
  )
  return { files, strip: hasPrefixes ? 1 : 0 }
}

/**
 * What a patch makes of the files that `read` gives, by path; null for one that it deletes. Git applies it to copies
 * in which each secret is a random word, so that a patch can neither guess at one nor lose it.
 */
export async function applyPatch(
  { repo, findSecrets }: WriteContext,
  patch: Patch,
  read: (path: string) => Promise<PatchedFile | undefined>,
): Promise<Map<string, PatchedFile | null>> {
  const text = patch.files.map((file) => formatFilePatch(file)).join('')
  const { paths, files } = await pathsInPatch(repo, { text, strip: patch.strip })
  const sources = new Map(files.map(({ path, source }) => [path, source]))
  const isLfPatchOfCrlf = (content: string): boolean =>
    !text.includes('\r\n') && !looksBinary(content) && usesOnlyCrlf(content)
  const copies = new Map<string, string>()
  const secrets = new Map<string, string>()
  const olds = new Map<string, string>()
  return withScratchFolder(async (folder) => {
    for (const path of paths) {
      const file = await read(path)
      if (!file) continue
      const old = file.bytes.toString('latin1')
      olds.set(path, old)
      const masked = looksBinary(old) ? old : mask(old, findSecrets(old), secrets)
      mkdirSync(dirname(join(folder, path)), { recursive: true })
      const copy = isLfPatchOfCrlf(old) ? masked.replace(/\r\n/g, '\n') : masked
      copies.set(path, copy)
      writeFileSync(join(folder, path), copy, {
        encoding: 'latin1',
        mode: file.executable ? 0o700 : 0o600,
      })
    }
    try {
      await applyInFolder(repo, { text: placed(repo, patch, files, copies), strip: patch.strip }, folder)
    } catch (error) {
      if (!(error instanceof GatewayError) || !['git_failed', 'conflict'].includes(error.code)) throw error
      const hint = secrets.size > 0 ? ' Lines that hold a redacted secret never match.' : ''
      const foreign = [...olds].flatMap(([path, old]) =>
        isNotUtf8(old) ? [` '${path}' is not UTF-8, so only its ASCII lines can match.`] : [],
      )
      throw new GatewayError(
        'conflict',
        `The patch does not apply, so nothing was changed. ${error.message}${hint}${foreign[0] ?? ''}`,
      )
    }
    const isBinary = patch.files.some(({ header }) => header.includes('GIT binary patch'))
    const results = new Map<string, PatchedFile | null>()
    for (const path of paths) {
      const stats = entryAt(join(folder, path))
      if (stats && !stats.isFile())
        throw new GatewayError('invalid_value', `The patch makes '${path}' a link or a submodule, which no tool does.`)
      // A renamed file brings its markers, its line ends and its encoding with it.
      const old = olds.get(path) ?? olds.get(sources.get(path) ?? path) ?? ''
      const patched = stats && readFileSync(join(folder, path), 'latin1')
      const raw =
        patched === undefined
          ? undefined
          : unmask(isLfPatchOfCrlf(old) ? withCrlf(patched) : patched, secrets, findSecrets)
      if (raw !== undefined) {
        // A binary patch gives the exact bytes.
        if (isBinary && looksBinary(old)) requireNoNewMarker(old, raw, path)
        else requireSafeChange(old, raw, path)
      }
      results.set(
        path,
        stats ? { bytes: Buffer.from(raw ?? '', 'latin1'), executable: Boolean(stats.mode & 0o100) } : null,
      )
    }
    return results
  })
}

/** The patch with the exact place of each hunk. One file may come twice, and then goes on from its first result. */
function placed(
  { context }: Repository,
  patch: Patch,
  names: { path: string; source: string }[],
  contents: Map<string, string>,
): string {
  if (names.length !== patch.files.length)
    throw new GatewayError('invalid_value', 'Invalid patch: a header names no file.')
  const results = new Map<string, string>()
  return patch.files
    .map((file, at) => {
      const { path = '', source = '' } = names[at] ?? {}
      const content = (source === path ? results.get(path) : undefined) ?? contents.get(source)
      const isNew = file.header.some((line) => /^(--- \/dev\/null|new file mode )/.test(line))
      // Git says what is wrong with a file that is missing, or that should be.
      if (isNew || content === undefined) {
        results.set(path, file.hunks.flatMap(({ rows }) => sideOf(rows, '+')).join(''))
        return formatFilePatch(file)
      }
      // Written by hand, a second section may count the lines of the original or those of the first result.
      const isUnsure = results.has(path) && !file.header.some((line) => line.startsWith('index '))
      const given = isUnsure ? file.hunks.map((hunk) => ({ ...hunk, numbers: undefined })) : file.hunks
      const { hunks, places, result } = placeHunks(content, given, source, () => context.control.throwIfStopped())
      results.set(path, result)
      return formatFilePatch({ ...file, hunks }, places)
    })
    .join('')
}

function mask(text: string, spans: Span[], secrets: Map<string, string>): string {
  let [masked, at] = ['', 0]
  for (const { start, end } of spans) {
    const word = `secret${randomBytes(16).toString('hex')}`
    secrets.set(word, text.slice(start, end))
    masked += text.slice(at, start) + word
    at = end
  }
  return masked + text.slice(at)
}

function unmask(text: string, secrets: Map<string, string>, findSecrets: WriteContext['findSecrets']): string {
  const moved: Span[] = []
  let growth = 0
  const raw = text.replace(/secret[0-9a-f]{32}/g, (word, at: number) => {
    const secret = secrets.get(word)
    if (secret === undefined) return word
    moved.push({ start: at + growth, end: at + growth + secret.length })
    growth += secret.length - word.length
    return secret
  })
  if (moved.length > 0) requireStillHidden(moved, findSecrets(raw))
  return raw
}
