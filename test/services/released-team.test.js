import { existsSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { addWorktree, commitFile, upstream, web, writer } from '../helpers/clones.js'
import { TestRepository } from '../helpers/repository.js'
import { cli, startTeam, TeamConfig } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { buildRelease } from './releases.js'

const WORKFLOW = '.github/workflows/ci.yml'

for (const format of [1, 2]) {
  t.test(`a team's gateway of format ${format} goes on after the upgrade`, async (t) => {
    const { bare, publish } = upstream()
    const hasApprovals = format >= 2
    const config = new TeamConfig({
      mode: 'remote-write',
      rate_limit: 0,
      repositories: {
        web: { url: bare.path, fetch_every: '1s', ...(hasApprovals && { approval: { paths: [WORKFLOW] } }) },
      },
      principals: { ann: writer('ann'), bob: writer('bob') },
    })
    const clone = new TestRepository(join(config.folder, 'data/repositories/web'))
    const command = async (...args) => JSON.parse((await cli([...args, '--config', config.path, '--json'])).stdout)
    const old = await startTeam(t, config, { cli: buildRelease(format) })
    await until(() => existsSync(clone.path))
    const starter = await old.as('ann')
    const [session_id] = /[0-9a-f-]{36}/.exec(await starter.text('session_start', { repo_root: 'web' }))
    const inSession = (client) => ({
      call: (name, args) => client.call(name, { ...args, session_id }),
      text: (name, args) => client.text(name, { ...args, session_id }),
    })
    const before = inSession(starter)
    const places = {}
    for (const name of ['pushed', 'guarded']) {
      await before.text('worktree_add', { name, branch: name })
      places[name] = { repo_path: join(clone.path, '.worktrees', name) }
      const path = name === 'guarded' ? WORKFLOW : 'b.txt'
      await before.text('write_file', { ...places[name], path, content: `${name}\n` })
      await before.text('commit', { working_dir: places[name].repo_path, message: name })
    }
    await before.text('git_push', places.pushed)
    const waiting = hasApprovals && (await before.call('git_push', places.guarded))._meta.approval_id
    const { operation_id } = (await before.call('write_file', { ...places.pushed, path: 'draft.txt', content: 'x\n' }))
      ._meta
    await old.stop()

    const gateway = await startTeam(t, config)
    const [ann, bob] = [inSession(await gateway.as('ann')), await gateway.as('bob')]
    t.match(
      await bob.error('write_file', { ...places.pushed, path: 'a.txt', content: '' }),
      'session mismatch',
      'ownership',
    )
    await ann.text('undo_operation', { ...places.pushed, operation_id })
    t.notOk(existsSync(join(places.pushed.repo_path, 'draft.txt')), 'a write is undone')

    const theirs = await addWorktree(bob, 'theirs', { base_branch: 'origin/pushed' })
    await commitFile(bob, theirs, 'c.txt')
    clone.git('config', 'push.default', 'upstream')
    clone.git('branch', '--set-upstream-to=origin/pushed', 'theirs')
    t.match(await bob.error('git_push', theirs), "belongs to the principal 'ann'", 'a pushed branch has its owner')
    new TestRepository(places.pushed.repo_path).git('reset', '--hard', 'origin/main')
    await ann.text('git_push', { ...places.pushed, force_with_lease: true })
    t.equal(bare.git('rev-parse', 'pushed'), bare.head, 'who pushed a commit may still drop it')

    if (waiting) {
      t.match(await command('approvals', 'show', waiting), { status: 'pending', diff: { files: [{ path: WORKFLOW }] } })
      t.equal((await ann.call('git_push', places.guarded))._meta.approval_id, waiting)
      t.equal((await command('approvals', 'approve', waiting)).status, 'sent')
      t.equal(bare.git('rev-parse', 'guarded'), clone.git('rev-parse', 'guarded'))
      const pushes = (await command('activity', '--principal', 'ann')).filter(({ remote }) => remote)
      t.strictSame(
        pushes.map(({ remote }) => remote.ref),
        ['refs/heads/guarded', 'refs/heads/pushed', 'refs/heads/pushed'],
      )
    }
    const newest = publish({ 'a.txt': 'two\n' })
    await until(() => clone.head === newest)
    t.match(await ann.text('read_file', { ...web, path: 'a.txt' }), 'two', 'the clone follows its remote')
  })
}
