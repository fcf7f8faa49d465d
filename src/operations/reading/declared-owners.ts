import { isOnHost } from '../../forge/address.js'
import { CODEOWNERS_PATHS, GITLAB_SECTION, parseCodeowners } from '../../forge/codeowners.js'
import { FORGE_KINDS, type ForgeKind, type ForgeSettings } from '../../forge/settings.js'
import { findObject } from '../../git/caches/resolver.js'
import { readBlob } from '../../git/objects.js'
import { remoteNames } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'

/** GitHub's limit. */
const MAX_BYTES = 3 * 1024 ** 2
const KNOWN_SITES: Record<ForgeKind, RegExp> = { github: /github/, gitlab: /gitlab/, gitea: /gitea|forgejo|codeberg/ }

export interface DeclaredOwners {
  /** The CODEOWNERS file that counts. */
  file: string
  /** Those with the most files first. */
  owners: { owner: string; files: number }[]
  unowned: number
}

/** Who owns these files by the CODEOWNERS of a commit. Undefined when it has none. */
export async function declaredOwners(
  repo: Repository,
  fallback: ForgeSettings | undefined,
  commit: string,
  listPaths: () => Promise<string[]>,
): Promise<DeclaredOwners | undefined> {
  const known = kindOfHost(repo, fallback)
  const found = await findFile(repo, commit, known)
  if (!found) return undefined
  const { file, id, size } = found
  if (size > MAX_BYTES) return void repo.context.note(`${file} was not read: it is larger than 3 MB.`)
  const text = await readBlob(repo, id)
  const ownersOf = parseCodeowners(known ?? kindOfFile(file, text), text)
  const counts = new Map<string, number>()
  let unowned = 0
  for (const path of await listPaths()) {
    const owners = new Set(ownersOf(path))
    if (owners.size === 0) unowned++
    for (const owner of owners) counts.set(owner, (counts.get(owner) ?? 0) + 1)
  }
  const owners = [...counts].map(([owner, files]) => ({ owner, files })).sort((one, other) => other.files - one.files)
  return { file, owners, unowned }
}

async function findFile(
  repo: Repository,
  commit: string,
  kind: ForgeKind | undefined,
): Promise<{ file: string; id: string; size: number } | undefined> {
  for (const file of new Set((kind ? [kind] : FORGE_KINDS).flatMap((one) => CODEOWNERS_PATHS[one]))) {
    const blob = await findObject(repo, `${commit}:${file}`)
    if (blob?.type === 'blob') return { file, ...blob }
  }
  return undefined
}

/** As the operator has named it, or else by a remote's host name. */
function kindOfHost(repo: Repository, fallback: ForgeSettings | undefined): ForgeKind | undefined {
  const urls = remoteNames(repo).map((name) => repo.config.get(`remote.${name}.url`) ?? '')
  if (repo.settings.forge) return repo.settings.forge.kind
  if (fallback && urls.some((url) => isOnHost(fallback.apiUrl, url))) return fallback.kind
  const hosts = urls.map((url) => /^(?:[\w+]+:\/\/)?(?:[^/@]*@)?([^/:]*)/.exec(url)?.[1] ?? '')
  return FORGE_KINDS.find((kind) => hosts.some((host) => KNOWN_SITES[kind].test(host)))
}

function kindOfFile(file: string, text: string): ForgeKind {
  const byFolder = FORGE_KINDS.find((kind) => file.startsWith(`.${kind}/`))
  return byFolder ?? (text.split('\n').some((line) => GITLAB_SECTION.test(line)) ? 'gitlab' : 'github')
}
