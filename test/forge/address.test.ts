import t from 'tap'
import { apiUrlOfClone } from '../../src/forge/address.js'

t.test("SSH on port 443 leads to the public hosts' own APIs", async (t) => {
  t.equal(apiUrlOfClone('github', 'ssh://git@ssh.github.com:443/acme/api.git'), 'https://api.github.com')
  t.equal(apiUrlOfClone('gitlab', 'ssh://git@altssh.gitlab.com:443/acme/api.git'), 'https://gitlab.com/api/v4')
  t.equal(apiUrlOfClone('gitlab', 'git@ssh.example.com:acme/api.git'), 'https://ssh.example.com/api/v4')
})
