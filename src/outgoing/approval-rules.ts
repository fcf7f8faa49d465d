import { foldersOf } from '../files/paths.js'
import { shortName } from '../git/refs.js'
import type { ApprovalRules } from '../git/repository/scope.js'
import { allows } from '../patterns.js'

/** No wildcard matches a line break, and some hosts ignore case. Neither may be a way past a rule. */
function matches(patterns: string[] | undefined, name: string): boolean {
  const plain = name.replace(/[\n\r\u2028\u2029]/g, '_').toLowerCase()
  return allows(patterns?.map((pattern) => pattern.toLowerCase()) ?? [], plain)
}

export function guardsBranch(rules: ApprovalRules | undefined, ref: string): boolean {
  return ref.startsWith('refs/heads/') && matches(rules?.branches, shortName(ref))
}

/** A pattern that names a folder covers all that is in it, apart from what an exclusion names. */
export function guardsPath(rules: ApprovalRules | undefined, path: string): boolean {
  const exclusions = rules?.paths?.filter((pattern) => pattern.startsWith('!')).map((pattern) => pattern.slice(1))
  const names = [path, ...foldersOf(path)]
  return names.some((name) => matches(rules?.paths, name)) && !names.some((name) => matches(exclusions, name))
}
