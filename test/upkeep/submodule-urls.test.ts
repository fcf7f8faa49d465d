import t from 'tap'
import { serverOf, submoduleUrl } from '../../src/git/files/gitmodules.js'
import { TestRepository } from '../helpers/repository.js'

t.test('a relative url means what it does to git', async (t) => {
  const repo = TestRepository.create({ 'a.txt': 'a\n' })
  repo.git('update-index', '--add', '--cacheinfo', `160000,${repo.head},lib`)
  for (const parent of [
    'https://git.example.com/acme/web.git/',
    'git@example.com:acme/web',
    'ssh://example.com:2222/a/b',
  ]) {
    for (const url of ['../lib.git', './lib', '../../other/lib']) {
      repo.git('config', 'remote.origin.url', parent)
      repo.write({ '.gitmodules': `[submodule "lib"]\npath = lib\nurl = ${url}\n` }).git('submodule', 'init')
      t.equal(submoduleUrl(parent, url), repo.git('config', 'submodule.lib.url'))
      repo.git('config', '--remove-section', 'submodule.lib')
    }
  }
})

t.test('what is no plain address on a host is refused', async (t) => {
  for (const url of [
    '../../../x',
    '/srv/git/x',
    'file:///srv/x',
    'ext::true',
    'git://example.com/x',
    '-u:x',
    'https://a/%0ab',
  ])
    t.throws(() => submoduleUrl('https://git.example.com/acme/web', url), { code: 'unsafe_repository' }, url)
})

t.test('a server is its protocol, host and port', async (t) => {
  t.equal(serverOf('git@Example.com:a'), serverOf('ssh://example.com:22/b'))
  t.equal(serverOf('https://example.com:443/a'), serverOf('https://me@example.com/b'))
  const others = [
    'https://example.com/a',
    'http://example.com/a',
    'https://example.com:8443/a',
    'https://example.com@example.org/a',
    'example.com:a',
  ]
  t.equal(new Set(others.map(serverOf)).size, others.length)
})
