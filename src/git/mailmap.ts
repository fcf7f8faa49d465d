import { join } from 'node:path'
import { entryAt } from '../files/stamps.js'
import type { Identity } from './process/host.js'
import { splitLines } from './process/records.js'
import type { Repository } from './repository/repository.js'

/** Each `Name <email>` as the mailmap has it now, in the same order. */
export async function applyMailmap(repo: Repository, contacts: string[]): Promise<Identity[]> {
  if (contacts.length === 0) return []
  const input = `${contacts.join('\n')}\n`
  const text = mayHaveMailmap(repo) ? await repo.text('check-mailmap', ['--stdin'], { input }) : input
  return splitLines(text).map((line) => {
    const bracket = line.indexOf('<')
    return { name: line.slice(0, bracket).trim(), email: line.slice(bracket + 1, -1) }
  })
}

/** A bare repository's is in HEAD, and the gateway never lets git read `mailmap.file`. */
export function mayHaveMailmap({ layout: { workTree }, config }: Repository): boolean {
  const isNamed = config.possible.some(({ key }) => key === 'mailmap.blob')
  return !workTree || isNamed || entryAt(join(workTree, '.mailmap')) !== undefined
}
