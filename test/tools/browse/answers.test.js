import { existsSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { GITHUB_TOKEN, keyBlock } from '../../helpers/secrets.js'
import { linesOf, startTelemetry } from '../../helpers/telemetry.js'

const { gateway, client, root, newRepo, newPath, ask } = await startTelemetry(t, ['--mode', 'local-write'])
const toolsFor = ({ path }) => {
  const where = (name) => (/^(diff|log|status|worktree_state)$/.test(name) ? 'working_dir' : 'repo_path')
  const bound = (how) => (name, args) => client[how](name, { [where(name)]: path, ...args })
  return { text: bound('text'), json: bound('json'), error: bound('error') }
}
const OTHER = { author: 'Other <other@example.com>' }
const patched = (text) => [...text.matchAll(/^diff --git \S+ b\/(.*)$/gm)].map(([, path]) => path)

/** Many commits on the current branch, from one process. */
function addCommits(repo, messages) {
  const ref = repo.git('symbolic-ref', 'HEAD')
  const commit = (message, index) =>
    `commit ${ref}\ncommitter A <a@example.com> ${1_700_000_000 + index} +0000\ndata <<END\n${message}\nEND\n${index === 0 ? `from ${repo.head}\n` : ''}\n`
  repo.git('fast-import', '--quiet', { input: messages.map(commit).join('') })
}

t.test('git_log selects what git log does', async (t) => {
  const repo = newRepo({ 'old.js': linesOf('a'), 'docs/gone.md': 'x\n' })
  repo.commit('Edit\n\nCloses a[1]', { 'old.js': linesOf('a', 21) }, OTHER)
  repo.commit('Rename', { 'old.js': null, 'new.js': linesOf('a', 21), docs: null })
  repo.git('checkout', '-qb', 'side')
  repo.commit(`Side ${GITHUB_TOKEN}`, { 'lib/side.ts': 'x\n' })
  repo.git('checkout', '-q', 'main')
  repo.git('merge', '--no-ff', '--no-edit', 'side')
  const { text } = toolsFor(repo)
  const log = (args) => text('git_log', { oneline: true, ...args })
  const cases = [
    [{ first_parent: true, reverse: true, max_count: 3 }, ['--first-parent', '--reverse', '-3']],
    [{ revision: 'main~3..main~' }, ['main~3..main~']],
    [{ paths: ['new.js'] }, ['--follow', 'new.js']],
    [{ paths: ['new.js'], author: 'other@' }, ['--author=other@']],
    [{ message: 'closes A[1]' }, ['--grep=Closes']],
    [{ paths: ['*.md'] }, ['--', '*.md']],
    [{ paths: ['docs'] }, ['--', 'docs']],
  ]
  for (const [args, flags] of cases)
    t.equal(await log(args), `Commit history:\n${repo.git('log', '--oneline', ...flags)}`, JSON.stringify(args))
  t.match(await log({ paths: ['nwe.js'] }), "No file matches 'nwe.js'")
  t.equal(await log({ message: GITHUB_TOKEN.slice(5, 15) }), await log({ message: 'absent' }), 'a secret stays one')
})

t.test('a cut log says so', async (t) => {
  const repo = newRepo({ a: '1\n' })
  repo.git('tag', 'v1')
  addCommits(
    repo,
    Array.from({ length: 66 }, (_, index) => `Step ${index}`),
  )
  const { text } = toolsFor(repo)
  t.match(await text('log', { range: 'v1..main' }), 'newest 20 of 66 commits')
  t.match(await text('git_log', { revision: 'v1..', reverse: true }), 'newest 10 of 66 commits')
  t.match(await text('git_log', { revision: 'v1..', message: 'Step 1', max_count: 2 }), 'newest 2 of 11 commits')
  t.match(await text('git_log'), 'there are more')
  t.notMatch(await text('git_log', { revision: 'v1..', max_count: 66 }), 'Note')
})

t.test('a path is literal if it exists, and otherwise a glob', async (t) => {
  const files = (word) =>
    Object.fromEntries(['types/a.d.ts', 'types/deep/b.d.ts', '[id].js', 'i.js'].map((name) => [name, `${word}\n`]))
  const repo = newRepo(files('one'))
  repo.commit('Two', files('two'))
  repo.write({ ...files('three'), 'fresh.txt': 'x\n' }).git('add', 'i.js')
  const { text, json, error } = toolsFor(repo)
  const types = ['types/a.d.ts', 'types/deep/b.d.ts']
  t.same(patched(await text('diff', { paths: ['*.d.ts'] })), types)
  t.same(patched(await text('git_diff', { target: 'HEAD~..HEAD', paths: ['types/**/*.ts'] })), types)
  t.same(patched(await text('git_diff', { paths: ['[id].js'] })), ['[id].js'])
  t.same(patched(await text('git_diff', { paths: ['[ij].js'] })), ['i.js'])
  t.equal(await text('git_diff', { staged: true }), `Staged diff with HEAD:\n${repo.git('diff', '--cached')}`)
  t.equal(await text('git_diff', { stat: true, paths: ['i.js'] }), 'Diff with HEAD:\n1 file, +1 -1\n  M i.js +1 -1')
  t.match(await error('git_diff', { staged: true, target: 'HEAD~..HEAD' }), 'not a range')
  t.match(await text('git_diff', { paths: ['i.js', 'typse'] }), "No file matches 'typse'")
  t.match(await text('diff', { paths: ['fresh.txt'] }), 'leaves out untracked files: fresh.txt')
  t.match(await text('git_show', { revision: 'HEAD' }), '+++ i.js')
  t.same((await text('git_show', { revision: 'HEAD', paths: ['*.ts'] })).match(/(?<=^\+\+\+ ).*/gm), types)
  t.match(await text('git_show', { revision: 'HEAD', stat: true }), /Message: Two\n\n4 files, \+4 -4\n[^@]*$/)
  for (const revision of [undefined, 'HEAD']) {
    t.same((await json('list_files', { path: '*.ts', revision })).files, types)
    t.same((await text('search_code', { query: 't', path: 'types/**', revision })).match(/^[^:]+/gm), types)
  }
  t.same((await json('search_history', { query: 'two', path: '*.ts' })).commits[0].files, types)
})

t.test('an empty search says why', async (t) => {
  const repo = newRepo({ 'in/a': `one\nkey = ${GITHUB_TOKEN}\n`, 'out/b': 'two\n' })
  repo.git('update-index', '--add', '--cacheinfo', `160000,${repo.head},vendor`)
  repo.git('commit', '-qm', 'Add a submodule')
  repo.git('sparse-checkout', 'set', 'in')
  const { text, error } = toolsFor(repo)
  t.match(await text('search_code', { query: 'one|two' }), 'Pass regex: true')
  t.match(await text('search_code', { query: '\\<one\\>', regex: true }), "For a word's edge, write \\b.")
  t.match(await text('search_code', { query: 'one', path: 'ni' }), "No file matches 'ni'")
  t.match(await text('search_code', { query: 'two' }), /Submodules were passed over: vendor.*\n.*sparse checkout/)
  t.match(await text('search_code', { query: 'x', path: 'vendor/lib', revision: 'HEAD' }), 'passed over: vendor')
  t.match(await error('read_file', { path: 'out/b' }), "'out/b' is outside this sparse checkout")
  const inSecret = await text('search_code', { query: GITHUB_TOKEN.slice(5, 15), path: 'in' })
  t.match(inSecret, 'inside secrets')
  t.equal(inSecret, await text('search_code', { query: 'absent', path: 'in' }), 'whatever the secret holds')
})

t.test('search_code gives context, and searches many repositories', async (t) => {
  const [one, two] = [
    newRepo({ a: 'needle\n1\n2\n3\n4\nneedle\n5\nneedle\n6\n7\n', b: '0\nneedle\n' }),
    newRepo({ c: 'needle\n' }),
  ]
  const expected = one.git('grep', '-n', '-C1', 'needle').replace(/^\w[:-]\d+[:-]/gm, '$& ')
  t.equal(await toolsFor(one).text('search_code', { query: 'needle', context_lines: 1 }), expected)
  const search = (args) => client.text('search_code', { query: 'needle', ...args })
  t.match(await search({ repositories: ['*'] }), new RegExp(`${one.path}:b:2: needle\n${two.path}:c:1: needle\n`))
  t.equal(await search({ repositories: [two.path] }), `${two.path}:c:1: needle\nNote: Searched 1 of 1 repositories.`)
  t.match(await search({ repositories: [one.path, two.path], max_count: 1 }), `list was full: ${two.path}`)
  t.match(await client.error('search_code', { query: 'x', repositories: [join(root, '..')] }), 'does not name one of')
  t.match(await client.json('list_repositories', { filter: two.path }), { repositories: { length: 1 } })
})

t.test('a name has one meaning', async (t) => {
  const origin = newRepo({ a: '1\n' })
  origin.git('branch', 'x')
  const repo = origin.clone({ path: newPath() })
  const first = repo.head
  repo.commit('Two', { a: '2\n' })
  repo.git('branch', 'both')
  const { text, json, error } = toolsFor(repo)
  t.notMatch(await text('git_show', { revision: 'both' }), 'Note')
  repo.git('tag', 'both', first)
  t.match(
    await text('git_show', { revision: 'both' }),
    new RegExp(`^Commit: ${repo.head}.*the tag is refs/tags/both`, 's'),
  )
  t.notMatch(await text('git_show', { revision: repo.head }), 'Note', 'a kept page does not keep the note')
  t.match(await text('git_show', { revision: 'both:a' }), /^2\n/)
  t.match(await text('log', { range: 'refs/tags/both..both' }), /^\w+ Two\nNote/)
  t.match(await error('review_branch', { branch: 'x' }), 'Pass origin/x')
  t.match(await text('review_branch', { branch: 'main' }), 'Review of main against origin/main: 1 ahead')
  t.match(await toolsFor(origin).error('review_branch', { branch: 'HEAD' }), 'the default branch itself. Pass base')
  for (const name of ['v1.10', 'v1.9']) repo.git('tag', name)
  t.same(
    (await json('list_tags', { contains: 'main' })).tags.map(({ name }) => name),
    ['v1.9', 'v1.10'],
  )
})

t.test('branches and worktrees at a glance', async (t) => {
  const repo = newRepo({ a: '1\n' }).clone({ path: newPath() })
  repo.git('checkout', '-qb', 'landed')
  for (const text of ['1\n', '2\n']) repo.commit('Work', { b: text })
  repo.git('checkout', '-qb', 'topic', 'main')
  repo.commit('Pushed', { c: '1\n' })
  repo.git('push', 'origin', 'topic')
  repo.commit('Not pushed', { c: '2\n' })
  t.match((await ask('get_active_context_pack', repo)).summary, '1 unpushed commits')
  repo.git('checkout', '-q', 'main')
  repo.git('merge', '--squash', 'landed')
  repo.commit('Squashed')
  const { text, json } = toolsFor(repo)
  const details = await text('git_branch', { details: true })
  t.match(details, '  landed: merged by squash; 2 ahead, 1 behind; 2 unpushed; no owner\n')
  t.match(details, '  topic: 2 ahead, 1 behind; 1 unpushed; no owner\n')
  t.match(details, '* main: 1 unpushed')
  t.match((await ask('detect_stale_branches', repo)).merged_branches, [{ branch: 'landed', merged_by: 'squash' }])

  const other = join(repo.path, '.worktrees/topic')
  repo.write({ '.git/info/exclude': '.worktrees\n' }).git('worktree', 'add', other, 'topic')
  repo.write({ '.worktrees/topic/c': '3\n' })
  const status = await text('git_status', { short: true, all_worktrees: true })
  t.match(status, /^On main, following origin\/main, 1 ahead, 0 behind\nNo changes.\n\n2 worktrees:/)
  t.match(status, `${other} [topic]: no owner; 1 changed file; 1 unpushed commit\n   M c`)

  repo.tryGit('cherry-pick', 'HEAD')
  t.match(await text('status'), /Clean: true\n.*A cherry-pick is under way/s)
  t.match(await text('git_status', { short: true }), 'A cherry-pick is under way')
  t.match(await json('worktree_state'), { clean: true, under_way: 'cherry-pick' })
})

t.test('a standup and a handover hold your own work, once, from all your worktrees', async (t) => {
  const origin = newRepo()
  origin.commit('Theirs at first', { untouched: '1\n' }, OTHER)
  const repo = origin.clone({ path: newPath() })
  repo.git('checkout', '-qb', 'topic')
  repo.commit('Mine', { a: '1\n' })
  repo.git('push', 'origin', 'topic')
  origin.commit('Theirs', { b: '1\n' }, OTHER)
  repo.git('pull', '--rebase', 'origin', 'main')
  const second = new repo.constructor(newPath())
  repo.git('worktree', 'add', '-b', 'second', second.path)
  second.commit('Elsewhere', { c: '1\n' })
  second.write({ 'draft.md': 'x\n' })
  const { contents } = await client.mcp.readResource({ uri: `telemetry://history/standup?repo_path=${repo.path}` })
  const { content } = JSON.parse(contents[0].text).data
  t.same(content.match(/(?<=- commit: ).*/g).sort(), ['Elsewhere', 'Mine'])
  t.match(content, '- 1 unpushed commit on topic\n')
  t.match(content, /1 uncommitted file on second in \S+: draft.md/)
  const { messages } = await client.mcp.getPrompt({ name: 'handover_notes', arguments: { repo_path: repo.path } })
  const [, activity] = messages[0].content.text.split('DATA: recent-activity>>>')
  t.same(JSON.parse(activity.replace(/<<<END.*/, '')).data.recently_modified_files, ['draft.md'])
  t.notMatch(activity, 'Theirs')
})

t.test('review_branch fits a large branch in a summary, then gives one folder', async (t) => {
  const repo = newRepo({ a: '1\n' })
  repo.git('checkout', '-qb', 'big')
  const names = Array.from(
    { length: 200 },
    (_, index) => `packages/a-rather-long-name-${index % 8}/src/components/some-component-${index}.ts`,
  )
  repo.commit('Add all', Object.fromEntries(names.map((name) => [name, 'x\n'])))
  addCommits(
    repo,
    Array.from({ length: 30 }, (_, index) => `Step ${index}\n\n${'Because of this. '.repeat(60)}`),
  )
  const { text } = toolsFor(repo)
  const summary = await text('review_branch', { branch: 'big', summary_only: true })
  t.ok(summary.length < 16_000)
  t.equal(summary.match(/some-component/g).length, 200)
  t.match(summary, /31 commits; bodies are cut.*\n.*Step 29.*\n {4}Because of this/)
  const folder = 'packages/a-rather-long-name-3'
  t.same(
    patched(await text('review_branch', { branch: 'big', paths: [folder] })),
    repo.git('ls-files', folder).split('\n'),
  )

  repo.git('checkout', '-qb', 'small', 'main')
  repo.commit('Mix\n\nThe reason.', { '.github/ci.yml': 'x\n', 'README.md': 'x\n', 'a.test.js': 'x\n', 'z.js': 'x\n' })
  const review = await text('review_branch', { branch: 'small' })
  t.same(patched(review), ['z.js', 'a.test.js', 'README.md', '.github/ci.yml'])
  t.match(review, 'Mix (Test Author)\n    The reason.\n')
})

t.test('since_revision is git range-diff, and runs no program of the repository', async (t) => {
  const repo = newRepo({ '.gitattributes': '* diff=mine\n' })
  repo.git('checkout', '-qb', 'topic')
  repo.commit('Kept', { kept: linesOf('kept') })
  const reviewed = repo.commit('Amended', { a: linesOf('a', 200) })
  repo.write({ a: `${linesOf('a', 200)}more\n` }).git('commit', '-qa', '--amend', '--no-edit')
  repo.git('checkout', '-q', 'main')
  repo.commit('Moved on', { b: '1\n' })
  repo.git('rebase', 'main', 'topic')
  const expected = repo.git('range-diff', `main..${reviewed}`, 'main..topic')
  const marker = join(root, 'ran')
  for (const key of ['diff.mine.textconv', 'diff.mine.command', 'diff.external'])
    repo.git('config', key, `touch ${marker}; cat`)
  const since = (args) => toolsFor(repo).text('review_branch', { branch: 'topic', since_revision: reviewed, ...args })
  const answer = await since()
  t.equal(answer.slice(answer.indexOf('\n') + 1), expected)
  t.ok(answer.length < expected.length + 500)
  t.notMatch(await since({ paths: ['kept'] }), 'Amended')
  t.notMatch(await since({ summary_only: true }), 'more')
  t.match(await since({ since_revision: 'main~' }), /> 2: .*New commits are only named/s)
  t.notOk(existsSync(marker))
  repo.tryGit('range-diff', `main..${reviewed}`, 'main..topic')
  t.ok(existsSync(marker), 'plain git runs it')

  const key = keyBlock('RSA PRIVATE KEY')
  repo.write({ a: `${linesOf('a', 200)}${key}\n` }).git('commit', '-qa', '--amend', '--no-edit')
  const withKey = await since()
  t.match(withKey, 'REDACTED')
  t.notMatch(withKey, key.split('\n')[1])
})

t.test('list_conflicts folds a lock file, and no read names a tool that the caller lacks', async (t) => {
  const sides = (word) => ({ 'package-lock.json': `${word} lock\n`, a: `${word}\n` })
  const repo = newRepo(sides('base'))
  repo.git('checkout', '-qb', 'side')
  repo.commit('Side', sides('side'))
  repo.git('checkout', '-q', 'main')
  repo.commit('Main', sides('main'))
  repo.tryGit('merge', 'side')
  const { text } = toolsFor(repo)
  const { tools } = await client.mcp.listTools()
  const listed = await text('list_conflicts')
  t.match(listed, /## a\n.*side\n.*## package-lock.json\nFolded/s)
  t.notMatch(listed, 'side lock')
  t.equal(
    listed.includes('"restore"'),
    tools.some(({ name }) => name === 'change_files'),
  )
  t.match(await text('list_conflicts', { path: 'package-lock.json' }), 'side lock')
  t.match(await text('list_conflicts', { path: 'b' }), 'No conflicts in that path, but in a, package-lock.json')

  for (const toolset of ['core', 'browse', 'workflow', 'telemetry', 'insights']) {
    const own = (await (await gateway.connect({ query: `?toolsets=${toolset}` })).mcp.listTools()).tools
    const lacking = tools
      .map(({ name }) => name)
      .filter((name) => name.includes('_') && !own.some((tool) => tool.name === name))
    const reads = own.filter(({ annotations }) => annotations.readOnlyHint)
    const words = new Set(
      JSON.stringify(reads.map(({ description, inputSchema }) => [description, inputSchema])).split(/\W+/),
    )
    t.same(
      lacking.filter((name) => words.has(name)),
      [],
      toolset,
    )
  }
})

t.test('the tools for looking cost little context', async (t) => {
  const look =
    /^(list_(repositories|tags|files|conflicts)|git_(status|log|diff|show|branch)|read_file|search_\w+|line_history|review_branch)$/
  const tools = (await client.mcp.listTools()).tools.filter(({ name }) => look.test(name))
  const size = JSON.stringify(
    tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
  ).length
  t.equal(tools.length, 14)
  t.ok(size <= 10_000, `${size} bytes`)
})
