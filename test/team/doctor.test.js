import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { cli, freePort, TeamConfig, writeFile } from '../helpers/team.js'
import { startGitHost } from './git-host.js'

const host = await startGitHost(t, TestRepository.create({ 'a.txt': 'a\n' }))
const doctor = (content, options) => cli(['doctor', '--config', new TeamConfig(content).path], options)
const subjects = (stdout, verdict) =>
  [...stdout.matchAll(new RegExp(`^${verdict} +(.*?):`, 'gm'))].map(([, name]) => name)

t.test('a sound set-up passes', async (t) => {
  const api = TestRepository.create({ 'a.txt': 'a\n' })
  api.git('remote', 'add', 'origin', host.url)
  const credentials = { token_file: host.tokenFile }
  const repositories = { api: { path: api.path, credentials }, web: { url: host.url, credentials } }
  const { code, stdout } = await doctor({ mode: 'full', repositories })
  t.equal(code, 0)
  t.match(stdout, 'remotes of api: reached origin')
  t.match(stdout, `remote of web: ${host.url} answers`)
  t.match(stdout, /ownership of api: owned by uid \d+, and can be written/)
})

t.test('each fault is named, with how to mend it', async (t) => {
  const borrower = TestRepository.create({ 'a.txt': 'a\n' })
  borrower.write({ '.git/objects/info/alternates': `${join(TestRepository.create().path, '.git/objects')}\n` })
  const signing_key = writeFile('key', 'text')
  chmodSync(signing_key, 0o644)
  const password = ['hunter', '22'].join('')
  const { code, stdout } = await doctor({
    cache_dir: join(writeFile('file', ''), 'cache'),
    redis_url: `redis://:${password}@127.0.0.1:${await freePort()}`,
    repositories: {
      api: { path: borrower.path, signing_key },
      web: { url: host.url, credentials: { token_file: writeFile('token', '\n') } },
    },
  })
  t.equal(code, 1)
  t.same(subjects(stdout, 'FAIL'), [
    'cache directory',
    'signing_key of api',
    'repository api',
    'token_file of web',
    'remote of web',
    'Redis',
  ])
  t.match(stdout, /repository api: .*alternate object store.*\n {6}.*--allow-dir/)
  t.match(stdout, /Redis: connect ECONNREFUSED.*\n {6}Start Redis/)
  t.notMatch(stdout, password)
})

t.test('an old git is named', async (t) => {
  const folder = tempFolder()
  chmodSync(writeFile('git', '#!/bin/sh\necho git version 2.30.2\n', folder), 0o755)
  const { stdout } = await doctor({ allow_dir: folder }, { env: { PATH: folder } })
  t.match(stdout, /FAIL {2}git: .* is version 2\.30\.2\. Install git 2\.39/)
})
