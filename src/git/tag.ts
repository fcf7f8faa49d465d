import { withCommitGraph } from './caches/commit-graph.js'
import type { Overrides } from './process/profile.js'
import { recordFormat } from './process/records.js'
import type { Repository } from './repository/repository.js'

const TAG = recordFormat(
  {
    name: '%(refname:lstrip=2)',
    id: '%(objectname)',
    peeled: '%(*objectname)',
    date: '%(creatordate:iso-strict)',
    subject: '%(contents:subject)',
  },
  '%00',
)

/** Newest version first, with `v2.0.0` ahead of `v2.0.0-rc.1`. */
export async function listTags(repo: Repository, contains?: string): Promise<ReturnType<typeof TAG.parse>> {
  const args = [
    '--sort=-version:refname',
    `--format=${TAG.format}`,
    ...(contains ? [`--contains=${contains}`] : []),
    'refs/tags/',
  ]
  const graph = contains ? withCommitGraph(repo) : {}
  const overrides: Overrides = [['versionsort.suffix', '-']]
  return amongVersions(TAG.parse(await repo.text('for-each-ref', args, { ...graph, overrides })))
}

/** Git sorts `4.16.0` below every `v` tag, which would make it the first release of everything before it. */
function amongVersions<Tag extends { name: string }>(tags: Tag[]): Tag[] {
  const isBare = ({ name }: Tag): boolean => /^\d+\.\d/.test(name)
  const isPrefixed = ({ name }: Tag): boolean => /^v\d/.test(name)
  if (!tags.some(isPrefixed)) return tags
  const { compare } = new Intl.Collator('en', { numeric: true })
  const versionOf = ({ name }: Tag): string => name.replace(/^v|-.*/g, '')
  const isNewer = (bare: Tag, other: Tag): boolean =>
    (compare(versionOf(bare), versionOf(other)) || Number(!bare.name.includes('-'))) > 0
  const sorted = tags.filter((tag) => !isBare(tag))
  let end = sorted.findLastIndex(isPrefixed) + 1
  for (const bare of tags.filter(isBare)) {
    const older = sorted.findIndex((other) => isPrefixed(other) && isNewer(bare, other))
    sorted.splice(older < 0 ? end : older, 0, bare)
    end++
  }
  return sorted
}

export async function createAnnotatedTag(
  repo: Repository,
  name: string,
  commit: string,
  message: string,
): Promise<void> {
  await repo.run('tag', ['--file=-', '--cleanup=whitespace', '--', name, commit], { input: message })
}

export function readTag(repo: Repository, id: string): Promise<string> {
  return repo.text('cat-file', ['tag', id])
}
