import { type GitConfig, isTrue } from '../files/config.js'
import type { Overrides } from '../process/profile.js'

/** What lets git fetch the objects that a partial clone lacks, or why it may not. */
export type LazyFetch = { overrides: Overrides; env: Record<string, string> } | { refusal: string }

/** The remotes from which git would fetch a missing object. A partial clone has at least one. */
export function promisorRemotes({ possible }: GitConfig): string[] {
  const names = possible.flatMap(({ key, value }) => {
    if (key === 'extensions.partialclone') return [value]
    const [, name, setting] = /^remote\.(.*)\.(promisor|partialclonefilter)$/s.exec(key) ?? []
    return name !== undefined && (setting === 'partialclonefilter' || isTrue(value)) ? [name] : []
  })
  return [...new Set(names)]
}
