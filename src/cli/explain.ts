import type { Config } from '../config/config.js'
import { ConfigError } from '../config/values.js'
import { type Grant, modeOffers, Policy, type Principal } from '../gateway/policy.js'
import { branchRef } from '../git/refs.js'
import type { ApprovalRules } from '../git/repository/scope.js'
import { type Accounts, combinedRights, holderOf, SUBJECT_PREFIX } from '../http/accounts.js'
import { guardsBranch } from '../outgoing/approval-rules.js'
import { allows, anyAllows, decidingPattern, isExclusion } from '../patterns.js'
import { MODES, type Mode } from '../tools/define.js'
import { TOOLS } from '../tools/table.js'
import { describeApproval, describeGrant } from './summary.js'

export interface Question {
  principal?: string
  group?: string[]
  repo?: string
  branch?: string
}

const ACTIONS: Record<Mode, string> = {
  read: 'read',
  'read-remote': 'fetch',
  'local-write': 'write locally',
  'remote-write': 'push',
}

/** What one caller may do and why. The verdicts come from the policy that answers calls. */
export function explain({ policy: config, http: { accounts } }: Config, question: Question): string[] {
  if (!accounts) throw new ConfigError(`The file has no principals or oidc, so every caller has ${config.mode} mode.`)
  const { repo, branch } = question
  const names = config.roots.flatMap(({ name }) => name ?? [])
  if (repo !== undefined && !names.includes(repo)) throw unknown('repository', repo, names)
  if (question.principal && accounts.disabled.has(question.principal)) {
    return [`${question.principal} is disabled, so it may do nothing.`]
  }
  const principal = callerOf(accounts, question)
  const policy = new Policy(config)
  return [
    ...(question.group ? [] : tokenNote(accounts, principal)),
    ...(repo === undefined ? names : [repo]).flatMap((name) => [
      `${principal.name} in ${name}:`,
      ...principal.grants.map((grant) => `  ${grantLine(grant, name, branch)}`),
      ...MODES.map((mode) => `  ${ACTIONS[mode]}: ${verdict(policy, principal, name, mode, branch)}`),
      ...approvalLines(config.roots.find((root) => root.name === name)?.settings?.approval, branch),
    ]),
  ]
}

function approvalLines(rules: ApprovalRules | undefined, branch: string | undefined): string[] {
  const isSpared = branch !== undefined && !guardsBranch(rules, branchRef(branch))
  return describeApproval(isSpared ? { paths: rules?.paths } : rules).map((rule) => `  a push waits: ${rule}`)
}

function callerOf({ principals, oidc }: Accounts, { principal: name, group }: Question): Principal {
  const isSubject = name?.startsWith(SUBJECT_PREFIX)
  if (group && (name === undefined || isSubject)) {
    const rights = group.map((wanted) => {
      const found = oidc?.groups.get(wanted)
      if (!found) throw unknown('enabled group', wanted, [...(oidc?.groups.keys() ?? [])])
      return found
    })
    return { name: name ?? `a member of ${group.join(' and ')}`, ...combinedRights(rights) }
  }
  if (name === undefined) throw new ConfigError('Say whose rights to explain, with --principal or --group.')
  if (isSubject) throw new ConfigError("A subject's rights come from the groups in its token. Name them with --group.")
  if (group) throw new ConfigError('Only single sign-on subjects have groups. Leave out --group or --principal.')
  const principal = principals.get(name)
  if (!principal) throw unknown('principal', name, [...principals.keys()])
  return principal
}

function unknown(kind: string, name: string, known: string[]): ConfigError {
  return new ConfigError(`The file has no ${kind} ${JSON.stringify(name)}. It has: ${known.join(', ') || 'none'}.`)
}

function tokenNote(accounts: Accounts, { name }: Principal): string[] {
  const holders = [...accounts.tokens.keys()].map((hash) => holderOf(accounts, hash))
  const works = holders.some((holder) => holder && 'name' in holder && holder.name === name)
  return works ? [] : [`${name} has no token that works. With one, it would have these rights.`]
}

function grantLine(grant: Grant, repo: string, branch: string | undefined): string {
  const reasons = [reason(grant.repositories, repo)]
  const applies = allows(grant.repositories, repo)
  if (applies && branch !== undefined && grant.branches) reasons.push(reason(grant.branches, branch))
  const where = grant.location ? ` (${grant.location})` : ''
  return `grant${where}: ${describeGrant(grant)}\n    ${applies ? 'applies' : 'does not apply'}: ${reasons.join('; ')}`
}

function reason(patterns: string[], name: string): string {
  const pattern = decidingPattern(patterns, name)
  if (pattern === undefined) return `nothing matches ${name}`
  return `${pattern} ${isExclusion(pattern) ? 'excludes' : 'matches'} ${name}`
}

function verdict(policy: Policy, principal: Principal, repo: string, mode: Mode, branch: string | undefined): string {
  const ceiling = policy.config.mode
  if (!modeOffers(ceiling, mode)) return `no, the gateway's mode is ${ceiling}`
  if (!principal.grants.some((grant) => modeOffers(grant.mode, mode) && allows(grant.repositories, repo))) {
    return `no, it has no grant of ${mode} here`
  }
  const roots = TOOLS.filter(
    (tool) => tool.mode === mode && !policy.refusal(principal, { kind: 'tool', tool }),
  ).flatMap((tool) =>
    policy.scope(principal, { kind: 'tool', tool }).filter(({ name, granted }) => granted && name === repo),
  )
  if (roots.length === 0) return 'no, the toolsets leave it no such tool'
  const tools = (count: number): string => `with ${count} ${count === 1 ? 'tool' : 'tools'}`
  if (mode === 'read' || mode === 'read-remote') return `yes, ${tools(roots.length)}`
  if (branch !== undefined) {
    const { length } = roots.filter(({ branches }) => anyAllows(branches, branch))
    return length > 0 ? `yes on ${branch}, ${tools(length)}` : `not on ${branch}, which no grant of ${mode} here allows`
  }
  const lists = new Set(roots.flatMap(({ branches }) => branches?.map((list) => `[${list.join(', ')}]`) ?? 'all'))
  return `yes, ${tools(roots.length)}, on ${lists.size === 1 && lists.has('all') ? 'every branch' : `branches ${[...lists].join(' or ')}`}`
}
