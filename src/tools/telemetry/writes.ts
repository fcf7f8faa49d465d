import type { ToolDeclaration } from '../define.js'
import { generateSmartCommit } from './generate-smart-commit.js'
import { safeGitCheckout } from './safe-git-checkout.js'
import { safeGitReset } from './safe-git-reset.js'
import { stashAndIsolate } from './stash-and-isolate.js'

export const telemetryWrites: ToolDeclaration[] = [safeGitReset, safeGitCheckout, stashAndIsolate, generateSmartCommit]
