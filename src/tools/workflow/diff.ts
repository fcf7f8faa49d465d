import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { resolveRange, sidesOf } from '../../git/ranges.js'
import { diffOf, explainEmptyDiff, narrowed } from '../../operations/reading/diff.js'
import { headed, oneLine } from '../../output/text.js'
import { defineTool } from '../define.js'
import { notingHiddenText } from '../hidden-text.js'
import { pagedDiff } from '../paged-diff.js'
import { ReadPaths } from '../read-schemas.js'
import { optionalCount, optionalFlag, optionalText } from '../schemas.js'
import { WorkingDir } from './shared.js'

export const diff = defineTool({
  name: 'diff',
  description: 'Show a stat and a patch for a range or chosen paths; by default the unstaged changes.',
  effect: 'read',
  input: Type.Object({
    working_dir: WorkingDir,
    staged: optionalFlag('The index against HEAD'),
    commit_range: optionalText('A revision, a..b or a...b'),
    paths: ReadPaths,
    name_only: optionalFlag('Only the paths'),
    max_lines: optionalCount('Cut the patch', 1e9),
  }),
  async run({ staged, commit_range, paths = [], name_only, max_lines }, { repo, redactLines }) {
    if (staged && commit_range)
      throw new GatewayError('invalid_value', 'staged and commit_range cannot be given together.')
    const revisions = commit_range ? await sidesOf(repo, await resolveRange(repo, commit_range, 'commit_range')) : []
    const comparison = await narrowed(repo, { revisions, staged }, paths)
    const changes = diffOf(repo, comparison)
    const nothing = (): Promise<string> => explainEmptyDiff(repo, comparison).then(() => 'No changes.')
    const limited = (lines: AsyncIterable<string> | string[]): AsyncIterable<string> =>
      firstLines(redactLines(lines), max_lines ?? Number.POSITIVE_INFINITY)
    if (name_only) {
      const names = (await changes.files()).map(({ path }) => `${oneLine(path)}\n`)
      return names.length > 0 ? headed('', limited([...new Set(names)])) : nothing()
    }
    return pagedDiff(repo, comparison, async function* () {
      const stat = await changes.stat()
      if (!stat) return yield await nothing()
      const patch = notingHiddenText(repo, changes.patch(), changes.names)
      yield* headed(`${stat}\n\n`, max_lines === undefined ? patch : limited(patch))
    })
  },
})

async function* firstLines(chunks: AsyncIterable<string>, most: number): AsyncGenerator<string> {
  let total = 0
  for await (const chunk of chunks) {
    let kept = total < most ? chunk.length : 0
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', end + 1))
      if (++total === most) kept = end + 1
    yield chunk.slice(0, kept)
  }
  if (total > most) yield `${most === 0 ? '\n' : ''}... (truncated, showing ${most}/${total} lines)`
}
