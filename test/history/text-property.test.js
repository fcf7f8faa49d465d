import t from 'tap'
import { importCommits } from '../helpers/fast-import.js'
import { seededRandom } from '../helpers/random.js'
import { linesOf, startTelemetry } from '../helpers/telemetry.js'
import { indexed, searchAll, textSegments } from '../helpers/text-index.js'
import { until } from '../helpers/wait.js'
import { watchedGit } from '../helpers/watched-git.js'

const WORDS = ['alpha', 'Alpha', 'beta_1', 'beta_22', 'привет', 'ПРИВЕТ', '検索語', 'é', 'a.c', 'abc', 'x(y)', '']
/** Content that reads like a part of a patch. */
const DECOYS = ['++ b/decoy', '-- a/decoy', '@@ -1 +1 @@', 'diff --git a/x b/x', '\\ No newline', 'rename to x']
const NAMES = ['a.c', 'b.txt', 'in/c.txt', 'in/d e.txt', 'in/"q"\t.txt', 'ünï.txt', 'out/f.txt', 'marked.bin']

/** Each with the extended regular expression that means the same to git in the C locale. */
const QUERIES = [
  ...['alpha', 'beta_2', 'привет', '検索', 'é', 'ab', '++ b/', '@@ -1', 'moved 7', 'Commit 3'].map((query) => [
    { query },
    query.replaceAll('+', '\\+'),
  ]),
  [{ query: 'a.c' }, 'a\\.c'],
  [{ query: 'x(y)' }, 'x\\(y\\)'],
  [{ query: 'ALPHA beta', ignore_case: true }, '[aA]lpha beta'],
  [{ query: 'Привет', ignore_case: true }, 'привет|ПРИВЕТ'],
  [{ query: 'beta_\\d{2}$', regex: true }, 'beta_[0-9]{2}$'],
  [{ query: '^(abc|検索語) .*lpha', regex: true }, '^(abc|検索語) .*lpha'],
  [{ query: '(?i)ALPHA (abc)?x', regex: true }, '[aA]lpha (abc)?x'],
  [{ query: 'A\\.C|пРИВЕТ a', regex: true, ignore_case: true }, 'a\\.c|(привет|ПРИВЕТ) [aA]'],
  [{ query: '[a-c]{3}\\s[a-c]{3}', regex: true }, '[a-c]{3}[[:space:]][a-c]{3}'],
  [{ query: '\\r$', regex: true }, '\r$'],
]

/** Branches and merges with equal and skewed dates, and files that are edited, moved, removed and made binary. */
function randomHistory(random, length, hugeBytes) {
  const line = () =>
    random.chance(0.1) ? random.pick(DECOYS) : Array.from({ length: 3 }, () => random.pick(WORDS)).join(' ')
  const commits = []
  for (let at = 0; at < length; at++) {
    const parents = at === 0 ? [] : [at > length - 9 || random.chance(0.7) ? at - 1 : random.below(at)]
    if (at > 0 && (parents[0] !== at - 1 ? random.chance(0.8) : random.chance(0.1)))
      parents.push(parents[0] === at - 1 ? random.below(at) : at - 1)
    const files = { ...commits[parents[0]]?.files }
    for (let edits = random.below(4); edits > 0; edits--) {
      const [name, other] = [random.pick(NAMES), random.pick(NAMES)]
      const lines = (files[name] ?? linesOf('moved', random.pick([0, 12]))).split('\n')
      lines.splice(random.below(lines.length), random.below(3), line() + (random.chance(0.2) ? '\r' : ''), line())
      if (random.chance(0.04)) lines.unshift('\0')
      // More than a block, so that one file's lines lie in several.
      if (random.chance(0.03)) lines.push(...Array.from({ length: 5000 }, line))
      delete files[name]
      if (random.chance(0.9)) files[random.chance(0.25) ? other : name] = lines.join('\n')
    }
    if (at === length - 2) files.huge = `${'huge '.repeat(hugeBytes / 5)}abc abc beta_22\n`
    const time = 1_700_000_000 + 60 * (random.chance(0.1) ? random.below(length) : at - (at % 3))
    commits.push({ time, parents: at === length - 2 ? [at - 1] : [...new Set(parents)], files, whole: true })
  }
  return commits
}

function ofGit(repo, pattern, { revision = 'HEAD', path, since }) {
  const walk = [...(since ? [`--since-as-filter=${since}`] : []), revision, '--', ...(path ? [path] : [])]
  const mentions = repo.git('log', '--format=%H', '-E', `--grep=${pattern}`, ...walk).split('\n')
  const changes = repo.git('log', '--format=%x01%H', '-z', '--name-only', '--find-renames', `-G${pattern}`, ...walk)
  const files = new Map(
    changes.split('\x01').map((entry) => [entry.split('\0')[0], entry.replace('\0\n', '\0').split('\0').slice(1, -1)]),
  )
  return repo
    .git('rev-list', ...walk)
    .split('\n')
    .map((commit) => ({ commit, in_message: mentions.includes(commit), files: files.get(commit) ?? [] }))
    .filter(({ commit, in_message, files }) => commit && (in_message || files.length > 0))
}

async function equalsGit(t, { client }, repo, random, queries, state) {
  let found = 0
  for (const [asked, pattern] of queries) {
    const narrowed = random.pick([
      {},
      {},
      {},
      { path: 'in' },
      { path: '*.txt' },
      { revision: 'HEAD~4..HEAD' },
      { revision: 'HEAD~2', since: '@1700001200' },
    ])
    const args = { repo_path: repo.path, ...asked, ...narrowed, max_count: random.pick([9, 100]) }
    const hits = (await searchAll(client, args)).map(({ commit, in_message, files }) => ({ commit, in_message, files }))
    t.strictSame(hits, ofGit(repo, pattern, narrowed), `${state}: ${JSON.stringify({ ...asked, ...narrowed })}`)
    found += hits.length
  }
  t.ok(found > 0, `${found} commits were found`)
}

const git = watchedGit()
const own = { ...(await startTelemetry(t, [], { env: git.env })), git }
// No index can be filled here, so git answers every search.
const unindexed = await startTelemetry(t, ['--max-cache-bytes', '1'], { root: own.root })

for (let seed = 1; seed <= Number(process.env.SEEDS ?? 2); seed++) {
  t.test(`the index answers as git does, seed ${seed}`, async (t) => {
    const random = seededRandom(seed)
    const some = () => QUERIES.filter(() => random.chance(0.4))
    // A line of more than a megabyte is left to git.
    const leftToGit = seed % 2
    const made = own.newRepo(undefined, leftToGit ? [] : ['--object-format=sha256'])
    const repo = importCommits(made, randomHistory(random, 70, leftToGit ? 1_500_000 : 200_000))
    repo.write({ '.gitattributes': '*.bin binary\n*.c diff=cpp\n' })
    await equalsGit(t, unindexed, repo, random, some(), 'without an index')
    const filled = async (clone) => {
      const before = textSegments(own.cache).join()
      await indexed(own, clone, Number.POSITIVE_INFINITY)
      await until(() => textSegments(own.cache).join() !== before)
      await indexed(own, clone, leftToGit)
    }
    await filled(repo)
    await equalsGit(t, own, repo, random, QUERIES, 'indexed')

    const shallow = repo.clone({ path: own.newPath(), flags: ['--depth=5'] })
    while (shallow.git('rev-list', '--count', 'HEAD') < 22) shallow.git('fetch', '--quiet', '--deepen=1')
    await filled(shallow)
    await equalsGit(t, own, shallow, random, some(), 'shallow')
    shallow.git('fetch', '--quiet', '--unshallow')
    await equalsGit(t, own, shallow, random, some(), 'deepened')

    repo.git('reset', '--quiet', '--soft', 'HEAD~3')
    repo.commit('Squashed alpha', { 'b.txt': 'abc abc\n' })
    await equalsGit(t, own, repo, random, some(), 'rewritten')
  })
}
