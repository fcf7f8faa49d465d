import { pacedLoop } from '../../history/pace.js'
import { defineTool } from '../define.js'
import { byName, DEFAULT_LIMIT, InsightInput, insightOutput, ratio, visitEvidence } from './evidence.js'

/** Once is chance. */
const MIN_TOGETHER = 2

interface Commit {
  files: File[]
}

interface File {
  name: string
  asked: boolean
  commits: Commit[]
  /** Scratch: the commits that it shares with the file being looked at. */
  shared: number
}

interface Pair {
  a: File
  b: File
  together: number
  /** `together` times the strength: two commits out of two prove less than forty out of fifty. */
  score: number
}

export const changeCoupling = defineTool({
  name: 'change_coupling',
  description: 'Pairs of files that change in the same commits. With path: what else an edit there tends to need.',
  effect: 'read',
  input: InsightInput,
  output: insightOutput('pairs'),
  async run(args, context) {
    const files = new Map<string, File>()
    const commits: Commit[] = []
    const basis = await visitEvidence(context, args, ({ changes }, { isAsked, exists }) => {
      const commit: Commit = { files: [] }
      commits.push(commit)
      for (const name of new Set(changes.map(({ file }) => file).filter(exists))) {
        const file = files.get(name) ?? { name, asked: isAsked(name), commits: [], shared: 0 }
        files.set(name, file)
        file.commits.push(commit)
        commit.files.push(file)
      }
    })

    // An import of a whole tree would cost its square, for files that changed too seldom to be in any pair.
    const canPair = (file: File): boolean => file.commits.length >= MIN_TOGETHER
    for (const commit of commits) commit.files = commit.files.filter(canPair)
    const asked = [...files.values()].filter((file) => file.asked && canPair(file))

    // One file at a time, so that memory follows the limit and not the number of pairs.
    const limit = args.limit ?? DEFAULT_LIMIT
    let best: Pair[] = []
    let total = 0
    await pacedLoop(asked.length, context.repo.context.control, (at) => {
      for (const pair of pairsOf(asked[at] as File)) {
        total++
        best.push(pair)
      }
      if (best.length > 4 * limit) best = strongest(best, limit)
    })
    const pairs = strongest(best, limit).map(({ a, b, together, score }) => ({
      a: a.name,
      b: b.name,
      together,
      strength: ratio(score, together),
      commits_a: a.commits.length,
      commits_b: b.commits.length,
    }))
    return { ...basis, total_pairs: total, pairs }
  },
})

function pairsOf(a: File): Pair[] {
  const partners: File[] = []
  for (const { files } of a.commits) {
    // A pair of two asked files is left to the one whose name comes first.
    for (const b of files) if ((!b.asked || a.name < b.name) && b.shared++ === 0) partners.push(b)
  }
  return partners.flatMap((b) => {
    const together = b.shared
    b.shared = 0
    const either = a.commits.length + b.commits.length - together
    return together < MIN_TOGETHER ? [] : [{ a, b, together, score: (together * together) / either }]
  })
}

function strongest(pairs: Pair[], limit: number): Pair[] {
  return pairs
    .sort((x, y) => y.score - x.score || byName(x.a.name, y.a.name) || byName(x.b.name, y.b.name))
    .slice(0, limit)
}
