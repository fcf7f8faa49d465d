import { randomBytes } from 'node:crypto'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { withScratchFolder } from '../../files/scratch.js'
import { entryAt } from '../../files/stamps.js'
import type { Patch } from '../../git/apply.js'
import { applyInFolder, pathsInPatch } from '../../git/apply.js'
import { looksBinary } from '../../git/objects.js'
import type { WriteContext } from '../context.js'
import type { Span } from './text-edits.js'
import {
  isNotUtf8,
  requireNoNewMarker,
  requireSafeChange,
  requireStillHidden,
  usesOnlyCrlf,
  withCrlf,
} from './text-edits.js'

const BINARY_PATCH = /^GIT binary patch$/m

export interface PatchedFile {
  bytes: Buffer
  executable: boolean
}

/** A unified diff as models and editors really write one, made fit for git. */
export function readPatch(given: string): Patch {
  const unified = given.replace(/^\ufeff/, '')
  const hasCrlfHeaders = /^(@@ .*|diff --git .*)\r$/m.test(unified) && !/^@@ .*[^\r]\n/m.test(unified)
  let text = `${(hasCrlfHeaders ? unified.replace(/\r\n/g, '\n') : unified).replace(/\n-- \n[\d.]+.*\n*$/, '').replace(/\n+$/, '')}\n`
  // Hunks are recounted, since git would drop in silence the lines beyond a wrong count. It then needs a line between files.
  if (!/^diff /m.test(text)) text = text.replace(/^--- .*\n\+\+\+ .*\n@@ /gm, 'diff -u\n$&')
  if (BINARY_PATCH.test(text)) text += '\n'
  if (!/^(@@ |diff --git )/m.test(text))
    throw new GatewayError(
      'invalid_value',
      'Invalid patch: it is not a unified diff. It needs --- and +++ lines, then @@ hunks.',
    )
  return { text, strip: /^(--- |\+\+\+ |diff --git )"?[ab]\//m.test(text) ? 1 : 0 }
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
  const { paths, sources } = await pathsInPatch(repo, patch)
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
      writeFileSync(join(folder, path), isLfPatchOfCrlf(patch, old) ? masked.replace(/\r\n/g, '\n') : masked, {
        encoding: 'latin1',
        mode: file.executable ? 0o700 : 0o600,
      })
    }
    await applyInFolder(repo, patch, folder).catch((error) => {
      if (!(error instanceof GatewayError) || error.code !== 'git_failed') throw error
      const hint = secrets.size > 0 ? ' Lines that hold a redacted secret never match.' : ''
      const foreign = [...olds].flatMap(([path, old]) =>
        isNotUtf8(old) ? [` '${path}' is not UTF-8, so only its ASCII lines can match.`] : [],
      )
      throw new GatewayError(
        'conflict',
        `The patch does not apply, so nothing was changed. ${error.message}${hint}${foreign[0] ?? ''}`,
      )
    })
    const isBinary = BINARY_PATCH.test(patch.text)
    const results = new Map<string, PatchedFile | null>()
    for (const path of paths) {
      const stats = entryAt(join(folder, path))
      if (stats && !stats.isFile())
        throw new GatewayError('invalid_value', `The patch makes '${path}' a link or a submodule, which no tool does.`)
      const old = olds.get(path) ?? ''
      const patched = stats && readFileSync(join(folder, path), 'latin1')
      const raw =
        patched === undefined
          ? undefined
          : unmask(isLfPatchOfCrlf(patch, old) ? withCrlf(patched) : patched, secrets, findSecrets)
      if (raw !== undefined) {
        // A renamed file brings its markers and its encoding with it.
        const source = olds.get(path) ?? olds.get(sources.get(path) ?? path) ?? ''
        // A binary patch gives the exact bytes.
        if (isBinary && looksBinary(source)) requireNoNewMarker(source, raw, path)
        else requireSafeChange(source, raw, path)
      }
      results.set(
        path,
        stats ? { bytes: Buffer.from(raw ?? '', 'latin1'), executable: Boolean(stats.mode & 0o100) } : null,
      )
    }
    return results
  })
}

const isLfPatchOfCrlf = ({ text }: Patch, content: string): boolean =>
  !text.includes('\r\n') && !looksBinary(content) && usesOnlyCrlf(content)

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
