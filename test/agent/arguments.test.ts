import t from 'tap'
import { readArguments } from '../../src/gateway/arguments.js'
import { TOOLS } from '../../src/tools/table.js'

const FIELDS = new Map(TOOLS.flatMap(({ input }) => Object.entries(input.properties)))
/** What a read may pass over, saying so: none of these chooses what the answer is about. */
const HARMLESS =
  `title body method action amend changes confirm confirmation_id content context_lines create cursor delete details executable
  execute fixup force force_with_lease granularity ignore_case limit mainline max_count max_lines mode new_text no_ff offset
  old_text oneline operation operation_id patch prune record_origin reverse short skip squash stat summary_only unfold
  close comments discard_ignored expires read_only resolve take_over verdict wait`.split(/\s+/)

function sample(field) {
  if (field.enum) return field.enum[0]
  if (field.type === 'array') return [sample(field.items)]
  if (field.type === 'object')
    return Object.fromEntries(field.required.map((name) => [name, sample(field.properties[name])]))
  return { string: 'sample', integer: 7, boolean: true }[field.type]
}

const requiredOf = ({ input }) =>
  Object.fromEntries((input.required ?? []).map((name) => [name, sample(input.properties[name])]))
const read = (name, given) =>
  readArguments(
    TOOLS.find((tool) => tool.name === name),
    given,
  ).args

t.test("no tool drops another tool's argument in silence", async (t) => {
  const faults = []
  let tried = 0
  for (const tool of TOOLS) {
    const required = requiredOf(tool)
    for (const [name, field] of FIELDS) {
      if (name in tool.input.properties) continue
      tried++
      const value = JSON.parse(JSON.stringify(sample(field)).replace('sample', 'foreign'))
      let outcome: ReturnType<typeof readArguments>
      try {
        outcome = readArguments(tool, { ...required, [name]: value })
      } catch (error) {
        if (!/^Invalid arguments/.test(error.message)) throw error
        continue
      }
      const isUsed = Object.keys(outcome.args).length > Object.keys(required).length
      const isExcused = outcome.ignored.includes(name) && tool.declaration.effect === 'read' && HARMLESS.includes(name)
      if (!isUsed && !isExcused) faults.push(`${tool.name} ${name}`)
    }
  }
  t.strictSame(faults, [])
  t.ok(tried > 5000)
})

t.test('synonyms mean what the model meant', async (t) => {
  const working_dir = 'api'
  t.strictSame(read('diff', { repo: 'api', range: 'v1..v2' }), { working_dir, commit_range: 'v1..v2' })
  t.strictSame(read('read_file', { working_dir, file_path: 'a', ref: 'v1' }), {
    repo_path: 'api',
    path: 'a',
    revision: 'v1',
  })
  t.strictSame(read('git_log', { path: 'a', since: 'yesterday', branch: 'x' }), {
    paths: ['a'],
    start_timestamp: 'yesterday',
    revision: 'x',
  })
  t.strictSame(read('working_dir_delta', { working_dir }), { repo_path: 'api' })
  t.strictSame(read('safe_git_reset', { mode: 'hard' }), { mode: '--hard' })
  t.strictSame(read('safe_git_reset', { soft: true }), { mode: '--soft' })
  t.strictSame(read('git_status', { session_id: 'x' }), { session_id: 'x' })
})

t.test('what could be read in two ways is refused', async (t) => {
  t.throws(() => read('git_log', { revision: 'a', ref: 'b' }), /revision is given twice/)
  t.throws(() => read('git_rebase', { branch: 'topic' }), /unknown argument 'branch'/)
  t.throws(() => read('worktree_add', { branch: 'x', ref: 'main' }), /unknown argument 'ref'/)
  t.throws(() => read('read_file', { paths: ['a', 'b'] }), /path must be string/)
  t.throws(() => read('change_files', { changes: [{ action: 'delete', path: 'a', dry_run: true }] }), /'dry_run'/)
  t.throws(() => read('git_commit', { message: 'm', paths: [] }), { code: 'invalid_value' })
})
