import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { splitFields } from './records.js'
import type { Repository } from './repository.js'

export interface IndexEntry {
  /** `H` for an ordinary entry; `S` for skip-worktree; lower case for assume-unchanged. */
  flag: string
  mode: string
  id: string
  /** 0, or 1 to 3 for the sides of a conflict. */
  stage: string
  path: string
}

/** The entries of the index, or of a copy of one. */
export async function listIndex(repo: Repository, file?: string, pathspecs: string[] = []): Promise<IndexEntry[]> {
  const env: Record<string, string> = file === undefined ? {} : { GIT_INDEX_FILE: file }
  return splitFields(await repo.text('ls-files', ['-z', '--stage', '-v', '--', ...pathspecs], { env })).map((field) => {
    const tab = field.indexOf('\t')
    const [flag = '', mode = '', id = '', stage = ''] = field.slice(0, tab).split(' ')
    return { flag, mode, id, stage, path: field.slice(tab + 1) }
  })
}

/** Lends a folder for a throw-away index or object store. */
export async function withScratchFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'git-mcp-gateway-'))
  try {
    return await use(folder)
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}
