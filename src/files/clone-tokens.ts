import { createHash, randomBytes } from 'node:crypto'
import { mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { namesIn } from './disk.js'
import { entryAt, readIfFile } from './stamps.js'

const VERSION = 1
export const CLONE_TOKEN = /^gmc_[0-9a-f]{64}$/

/** What the token of a clone URL stands for. Its maker's rights are looked up anew at each use. */
export interface CloneGrant {
  principal: string
  token_id?: string | undefined
  groups?: string[] | undefined
  repository: string
  branches?: string[] | undefined
  read_only: boolean
  expires: string
}

const folderOf = (dataDir: string): string => join(dataDir, 'clone-tokens')
const pathOf = (dataDir: string, token: string): string =>
  join(folderOf(dataDir), `${createHash('sha256').update(token).digest('hex')}.json`)

/** Only the token's hash is stored. A file's time is its expiry, so that old ones go without being read. */
export function issueCloneToken(dataDir: string, grant: CloneGrant): string {
  mkdirSync(folderOf(dataDir), { recursive: true, mode: 0o700 })
  // One that is just being written has the time of now.
  const longExpired = Date.now() - 60_000
  for (const path of namesIn(folderOf(dataDir)).map((name) => join(folderOf(dataDir), name)))
    if ((entryAt(path)?.mtimeMs ?? 0) < longExpired) rmSync(path, { force: true })
  const token = `gmc_${randomBytes(32).toString('hex')}`
  writeFileSync(pathOf(dataDir, token), `${JSON.stringify({ ...grant, version: VERSION })}\n`, {
    flush: true,
    mode: 0o600,
  })
  utimesSync(pathOf(dataDir, token), new Date(), new Date(grant.expires))
  return token
}

export function readCloneGrant(dataDir: string, token: string): CloneGrant | undefined {
  const stored = JSON.parse(readIfFile(pathOf(dataDir, token)) ?? '{}')
  return stored.version === VERSION ? stored : undefined
}
