import t from 'tap'
import { whatMatters } from '../../../src/tools/core/remote-messages.js'

t.test("of a remote's lines, only those about the push are kept", async (t) => {
  const invitation = [
    "Create a pull request for 'x' on GitHub by visiting:",
    '     https://github.com/acme/api/pull/new/x',
  ]
  const warnings = [
    'warning: File big.bin is 60 MB',
    'This repository moved. Please use the new location:',
    '  https://github.com/acme/new.git',
  ]
  const lines = ['Resolving deltas: 100% (1/1), done.', ...invitation, ...warnings, '. Processing 1 references']
  t.strictSame(whatMatters(lines, true), warnings)
  t.strictSame(whatMatters(lines, false), [...invitation, ...warnings])
})
