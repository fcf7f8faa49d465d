import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import t from 'tap'
import { CLI, startGateway } from '../helpers/gateway.js'
import { send } from '../helpers/http.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { callConfirmed, startAgent } from '../helpers/sessions.js'
import { stateOf } from '../helpers/state.js'
import { steppedGit } from '../helpers/stepped-git.js'
import { buildRelease, FORMATS } from './releases.js'

/** Where `now` no longer takes all that the input schema `old` took, or gives all that the output schema gave. */
function breaks(old, now, path, side) {
  if (!now) return [`${path} is gone`]
  const [wider, narrower] = side === 'input' ? [now, old] : [old, now]
  const choicesOf = (schema) => schema.anyOf ?? [schema]
  const typesOf = (schema) => choicesOf(schema).flatMap(({ type }) => type ?? [])
  const valuesOf = (schema) => choicesOf(schema).flatMap((choice) => choice.enum ?? choice.const ?? [])
  const lacking = (some, all) => some.filter((item) => !all.includes(item))
  const inside = (schema, key) => choicesOf(schema).find((choice) => choice[key])?.[key]
  return [
    ...lacking(typesOf(narrower), typesOf(wider)).map((type) => `${path} differs in type ${type}`),
    ...lacking(wider.required ?? [], narrower.required ?? []).map((key) => `${path}.${key} differs in being required`),
    ...(valuesOf(now).length > 0 ? lacking(valuesOf(old), valuesOf(now)) : []).map((value) => `${path} lacks ${value}`),
    ...Object.entries(inside(old, 'properties') ?? {}).flatMap(([key, schema]) =>
      breaks(schema, inside(now, 'properties')?.[key], `${path}.${key}`, side),
    ),
    ...(inside(old, 'items') ? breaks(inside(old, 'items'), inside(now, 'items'), `${path}[]`, side) : []),
  ]
}

function requireAllKept(t, old, now, example) {
  t.ok(old.includes(example), `${example} is among the ${old.length} released`)
  t.strictSame(
    old.filter((name) => !now.includes(name)),
    [],
  )
}

async function againstRelease(t, releasedCli) {
  const root = tempFolder()
  const git = await steppedGit()
  const start = (t, cli, flags = [], env = undefined) =>
    startGateway(t, ['--allow-dir', root, '--mode', 'full', '--rate-limit', '0', ...flags], { cli, env })
  const gateways = await Promise.all([start(t, releasedCli), start(t, CLI)])
  const [released, today] = await Promise.all(gateways.map((gateway) => gateway.connect()))

  const create = (name) => TestRepository.create({ 'a.txt': 'a\n', 'b.txt': 'b\n' }, { path: join(root, name) })
  const inSession = (client, session_id) => ({ call: (name, args) => client.call(name, { ...args, session_id }) })

  t.test('every kind of operation that the release logged is listed and undone', async (t) => {
    const origin = create('origin')
    const repo = origin.clone({ path: join(root, 'history') })
    const repo_path = repo.path
    origin.commit('Upstream', { 'upstream.txt': 'u\n' })
    origin.git('tag', 'upstream')
    repo.git('checkout', '--quiet', '-b', 'side')
    repo.commit('Side', { 'a.txt': 'side\n' })
    repo.git('checkout', '--quiet', 'main')
    const agent = await startAgent(released, repo_path)
    const worktree = new TestRepository(join(repo_path, '.worktrees/task'))
    const made = []
    const write = async (tool, args, { stops = false } = {}) => {
      const before = stateOf(repo)
      const result = await callConfirmed(agent, tool, args)
      t.equal(Boolean(result.isError), stops, `${tool}: ${result.text.split('\n')[0]}`)
      made.unshift({ tool, operation_id: result._meta.operation_id, before, after: stateOf(repo) })
    }
    const edit = (path, content) => write('write_file', { repo_path, path, content })

    // Every change goes through the gateway, so that the undos can be chained back to the start.
    await write('git_fetch', { repo_path })
    await edit('a.txt', 'main\n')
    await write('git_add', { repo_path, files: ['a.txt'] })
    await write('git_commit', { repo_path, message: 'Staged' })
    await write('edit_file', { repo_path, path: 'b.txt', old_text: 'b', new_text: 'edited' })
    await write('commit', { working_dir: repo_path, message: 'Dropped later' })
    await edit('b.txt', 'only staged\n')
    await write('git_add', { repo_path, files: ['.'] })
    await edit('b.txt', 'unstaged\r\n')
    await edit('new/untracked.txt', 'untracked\n')
    await write('stash_and_isolate', { repo_path })
    await write('restore_stash', { repo_path })
    await write('safe_git_reset', { repo_path, target: 'HEAD~1' })
    await write('remove_file', { repo_path, path: 'new/untracked.txt' })
    await write('git_tag', { repo_path, name: 'v1', message: 'Annotated' })
    await write('undo_operation', { repo_path })
    await write('git_rebase', { repo_path, onto: 'side' }, { stops: true })
    await edit('a.txt', 'resolved\n')
    await write('git_add', { repo_path, files: ['a.txt'] })
    await write('git_continue', { repo_path })
    await write('git_merge', { repo_path, revision: 'origin/main' })
    await write('git_create_branch', { repo_path, branch_name: 'topic' })
    await write('git_checkout', { repo_path, branch_name: 'topic' })
    await write('worktree_add', { name: 'task', branch: 'task' })
    await write('write_file', { repo_path: worktree.path, path: 'task.txt', content: 'task\n' })
    await write('commit', { working_dir: worktree.path, message: 'Task' })
    await write('worktree_remove', { name: 'task' })
    await write('branch_delete', { branch: 'task', force: true })

    const heir = inSession(today, agent.session_id)
    const logOf = async (caller) => JSON.parse((await caller.call('operation_log', { repo_path, max_count: 99 })).text)
    const factsOf = ({ operations }) =>
      operations.map(({ operation_id, time, principal, session, tool, worktree, status, refs, files, undoes }) => {
        return { operation_id, time, principal, session, tool, worktree, status, refs, files, undoes }
      })
    const log = factsOf(await logOf(heir))
    t.strictSame(log, factsOf(await logOf(agent)))
    t.equal(log.length, made.length)

    for (const { tool, operation_id, before, after } of made) {
      const undo = async (id, expected, what) => {
        const result = await heir.call('undo_operation', { repo_path, operation_id: id })
        if (result.isError) throw new Error(`${what} of ${tool}: ${result.text}`)
        t.strictSame(stateOf(repo), expected, `${what} of ${tool}`)
        return result._meta.operation_id
      }
      const redone = await undo(await undo(operation_id, before, 'undo'), after, 'redo')
      await undo(redone, before, 'second undo')
    }
    t.equal(repo.tryGit('fsck', '--no-dangling').status, 0)
  })

  t.test('what a session of the release owns stays its own', async (t) => {
    const repo = create('owned').write({ 'a.txt': 'stashed\n' })
    const agent = await startAgent(released, repo.path)
    const repo_path = await agent.worktree('task')
    const { data } = JSON.parse(await agent.text('stash_and_isolate', { repo_path: repo.path }))
    const stranger = await startAgent(today, repo.path)
    await today.text('session_start', { repo_root: repo.path, session_id: agent.session_id })
    for (const [tool, args] of [
      ['write_file', { repo_path, path: 'a.txt', content: 'written\n' }],
      ['commit', { working_dir: repo_path, message: 'Task' }],
      ['restore_stash', { repo_path: repo.path, stash: data.ref }],
      ['worktree_remove', { name: 'task' }],
      ['branch_delete', { branch: 'task', force: true }],
    ]) {
      if (tool === 'commit') new TestRepository(repo_path).write({ 'b.txt': 'more\n' })
      t.match(await stranger.call(tool, args), { isError: true, text: /session mismatch/ }, tool)
      const result = await inSession(today, agent.session_id).call(tool, args)
      t.notOk(result.isError, `${tool}: ${result.text.split('\n')[0]}`)
    }
  })

  for (const [name, first, second] of [
    ['the release', releasedCli, CLI],
    ["today's build", CLI, releasedCli],
  ]) {
    t.test(`while ${name} writes, the other build does not`, async (t) => {
      const repo = create(`apart-${name.length}`)
      const holder = await (await start(t, first, [], git.env)).connect()
      const waiter = await (await start(t, second, ['--write-timeout', '2', '--timeout', '2'])).connect()
      const writeFile = () => waiter.call('write_file', { repo_path: repo.path, path: 'b.txt', content: 'other\n' })
      const head = repo.write({ 'a.txt': 'changed\n' }).head
      let meanwhile
      await git.during(
        () => holder.text('commit', { working_dir: repo.path, message: 'Held' }),
        // The branch has moved, and the write has yet to be recorded.
        () => {
          if (repo.head !== head) meanwhile ??= writeFile()
          return meanwhile
        },
      )
      t.match(await meanwhile, { isError: true, text: /busy, retry/ })
      t.equal(repo.read('b.txt'), 'b\n')
      t.notOk((await writeFile()).isError)
    })
  }

  for (const mode of ['read', 'remote-write']) {
    t.test(`every released tool, argument and output field is still there in ${mode} mode`, async (t) => {
      const [old, now] = await Promise.all(
        [releasedCli, CLI].map(async (cli) => {
          const gateway = await startGateway(t, ['--allow-dir', root, '--mode', mode], { cli })
          return (await (await gateway.connect()).mcp.listTools()).tools
        }),
      )
      t.ok(old.length >= (mode === 'read' ? 40 : 75))
      const broken = old.flatMap(({ name, inputSchema, outputSchema }) => {
        const tool = now.find((candidate) => candidate.name === name)
        return [
          ...breaks(inputSchema, tool?.inputSchema, name, 'input'),
          ...(outputSchema ? breaks(outputSchema, tool?.outputSchema, `${name}'s result`, 'output') : []),
        ]
      })
      t.strictSame(broken, [])
    })
  }

  t.test('every released command and flag is still there', async (t) => {
    const namesIn = (cli, command = []) => {
      const help = execFileSync(process.execPath, [cli, ...command, '--help'], { encoding: 'utf8' })
      const [options, commands = ''] = help.split('\nCommands:\n')
      const flags = [...options.matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)/gm)].flatMap((match) => match.slice(1))
      const inner = [...commands.matchAll(/^ {2}(?!help)(\w+)/gm)].flatMap(([, name]) =>
        namesIn(cli, [...command, name]),
      )
      return [...flags.filter(Boolean).map((flag) => [...command, flag].join(' ')), ...inner]
    }
    requireAllKept(t, namesIn(releasedCli), namesIn(CLI), 'token create --help')
  })

  t.test('every released metric is still there, with its type', async (t) => {
    const [old, now] = await Promise.all(
      gateways.map(async ({ url }) => (await send(`${url}/metrics`)).text.match(/(?<=^# TYPE )git_mcp_.*/gm)),
    )
    requireAllKept(t, old, now, 'git_mcp_calls_total counter')
  })
}

for (const format of Object.keys(FORMATS)) t.test(`format ${format}`, (t) => againstRelease(t, buildRelease(format)))
