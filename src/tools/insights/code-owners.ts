import { listTree } from '../../git/objects.js'
import { repositoryPath } from '../../git/repository/paths.js'
import { headCommit } from '../../git/revisions.js'
import { declaredOwners } from '../../operations/reading/declared-owners.js'
import { isoUtc } from '../../time.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { isCodingAgent } from './bots.js'
import { byName, DEFAULT_LIMIT, InsightInput, insightOutput, ratio, visitEvidence } from './evidence.js'
import { People, type Person } from './people.js'

const REVIEWERS = 3
const HALF_LIFE_SECONDS = 180 * 86_400

export const codeOwners = defineTool({
  name: 'code_owners',
  description:
    'Who knows a file or folder, by commits: owners, who should review, and files that one person knows. Also whom CODEOWNERS names.',
  effect: 'read',
  input: InsightInput,
  output: insightOutput('owners', 'single_owner_files'),
  async run(args, context) {
    const people = new People()
    const files = new Map<string, { commits: number; authors: Set<string> }>()
    const basis = await visitEvidence(
      context,
      args,
      ({ author, time, changes }, selection) => {
        const touched = changes.filter(({ file }) => selection.isAsked(file))
        if (touched.length === 0) return
        people.add(author, time)
        for (const { file } of touched) {
          if (!selection.exists(file)) continue
          const { commits, authors } = files.get(file) ?? { commits: 0, authors: new Set<string>() }
          files.set(file, { commits: commits + 1, authors: authors.add(author.name) })
        }
      },
      { editsOnly: true },
    )
    const limit = args.limit ?? DEFAULT_LIMIT
    const ranked = people.all().sort((a, b) => b.times.length - a.times.length || byName(a.name, b.name))
    const lonely = [...files]
      .flatMap(([file, { commits, authors }]) => {
        const [only, second] = new Set([...authors].map((name) => people.named(name)))
        return only && !second ? [{ file, owner: only.name, commits }] : []
      })
      .sort((a, b) => b.commits - a.commits || byName(a.file, b.file))
    return {
      ...basis,
      ...(await declared(context, args.path, limit)),
      reviewers: pickReviewers(ranked.filter((person) => !isCodingAgent(person))),
      total_owners: ranked.length,
      owners: ranked.slice(0, limit).map(({ name, email, times, lastTime }) => ({
        name,
        email,
        commits: times.length,
        share: ratio(times.length, basis.commits_analysed),
        last_active: isoUtc(lastTime),
      })),
      total_single_owner_files: lonely.length,
      single_owner_files: lonely.slice(0, limit),
    }
  },
})

async function declared({ repo, settings }: ToolContext, path: string | undefined, limit: number): Promise<object> {
  const head = await headCommit(repo)
  if (!head) return {}
  const files = async (): Promise<string[]> =>
    (await listTree(repo, head, true, path === undefined ? '' : repositoryPath(repo, path))).map((entry) => entry.path)
  const found = await declaredOwners(repo, settings.forge, head, files)
  if (!found) return {}
  const { file, owners, unowned } = found
  return { declared: { file, total_owners: owners.length, owners: owners.slice(0, limit), unowned_files: unowned } }
}

/** Whoever wrote most of it years ago may be gone, so a commit's weight halves every six months. */
function pickReviewers(people: Person[]): string[] {
  const newest = people.reduce((latest, { lastTime }) => Math.max(latest, lastTime), 0)
  return people
    .map(({ name, times }) => ({
      name,
      weight: times.reduce((sum, time) => sum + 2 ** ((time - newest) / HALF_LIFE_SECONDS), 0),
    }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, REVIEWERS)
    .map(({ name }) => name)
}
