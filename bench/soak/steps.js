import assert from 'node:assert/strict'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'

// A step is a few calls whose answers are known. `call` throws when one fails, and `assert` when one is wrong.

const bodyOf = (fileText) => fileText.slice(fileText.indexOf('\n\n') + 2)
const endsWith = (text, end) => assert.equal(text.trimEnd().slice(-end.length), end)

const READS = [
  async function show({ call, repo_path, pinned: { id, patch } }) {
    const { text } = await call('git_show', { repo_path, revision: id })
    assert.ok(text.startsWith(`Commit: ${id}\n`), text)
    endsWith(text, patch.slice(patch.indexOf('@@')))
  },
  async function diff({ call, repo_path, pinned: { id, patch } }) {
    endsWith((await call('diff', { working_dir: repo_path, commit_range: `${id}~..${id}` })).text, patch)
  },
  async function log({ call, repo_path, pinned }) {
    const { text } = await call('log', { working_dir: repo_path, range: pinned.id, max_count: 10 })
    assert.equal(text.split('\n').slice(0, 10).join('\n'), pinned.log)
  },
  async function readFile({ call, repo_path, pinned: { id, file, content } }) {
    assert.equal(bodyOf((await call('read_file', { repo_path, path: file, revision: id })).text), content)
  },
  async function listFiles({ call, repo_path, pinned: { id, files } }) {
    assert.deepEqual((await call('list_files', { repo_path, revision: id, recursive: true })).structured.files, files)
  },
  async function search({ call, repo_path, pinned: { id, matches } }) {
    const { text } = await call('search_code', { repo_path, revision: id, query: 'line 12', path: 'src' })
    assert.equal(text.trimEnd().replaceAll(': ', ':'), matches)
  },
  async function churn({ call, repo_path, pinned }) {
    const { text } = await call('get_developer_velocity', { repo_path, since: '2019-01-01', until: pinned.until })
    const { data } = JSON.parse(text)
    assert.deepEqual([data.total_commits, data.total_additions], pinned.churn, text)
  },
  async function status({ call, repo_path }) {
    assert.match((await call('git_status', { repo_path })).text, /^Repository status:\nOn branch main\n/)
  },
].map((run) => ({ run, writes: false }))

export const WRITE_AND_COMMIT = {
  writes: true,
  async run({ call, repo_path, client, unique, claim }) {
    const [path, content] = [`clients/${client}.txt`, `${unique}\n`]
    await call('write_file', { repo_path, path, content })
    assert.equal(bodyOf((await call('read_file', { repo_path, path })).text), content)
    await call('commit', { working_dir: repo_path, message: `Write ${unique}`, paths: [path] })
    claim({ content })
    assert.equal(bodyOf((await call('read_file', { repo_path, path, revision: 'HEAD' })).text), content)
  },
}

const TAG_AND_UNDO = {
  writes: true,
  async run({ call, repo_path, pinned, unique: tag, claim, random }) {
    const { operationId } = await call('git_tag', { repo_path, name: tag, revision: pinned.id })
    const exists = random.chance(0.5)
    if (!exists) await call('undo_operation', { repo_path, operation_id: operationId })
    claim({ tag, exists })
  },
}

const CHANGE_AND_COMMIT = {
  writes: true,
  async run({ call, repo_path, client, unique, claim }) {
    const [path, content] = [`changes/${client}.txt`, `${unique}\n`]
    const changes = [
      { action: 'write', path, content: 'draft\n' },
      { action: 'replace', path, old_text: 'draft', new_text: unique },
    ]
    await call('change_files', { repo_path, changes })
    await call('git_commit', { repo_path, message: `Write ${unique}`, paths: [path] })
    claim({ content })
    assert.equal(bodyOf((await call('read_file', { repo_path, path, revision: 'HEAD' })).text), content)
  },
}

const CLONE_AND_PUSH = {
  writes: false,
  needsRemote: true,
  async run({ inSandbox, remote, client, unique }) {
    await inSandbox(async ({ git, url, path }) => {
      await git('clone', '--quiet', '--depth=1', url, '.')
      assert.equal(await git('rev-parse', 'HEAD'), remote.git('rev-parse', 'HEAD'))
      await writeFile(join(path, 'pushed.txt'), `${unique}\n`)
      await git('add', '.')
      await git('-c', `user.name=${client}`, '-c', `user.email=${client}@example.com`, 'commit', '-m', unique)
      await git('push', '--force', 'origin', `HEAD:refs/heads/agent/${client}`)
      assert.equal(remote.git('rev-parse', `agent/${client}`), await git('rev-parse', 'HEAD'))
    })
  },
}

export const STEPS = [...READS, ...READS, WRITE_AND_COMMIT, TAG_AND_UNDO, CHANGE_AND_COMMIT, CLONE_AND_PUSH]
