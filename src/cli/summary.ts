import type { Config } from '../config/config.js'
import type { Grant, PolicyConfig } from '../gateway/policy.js'
import type { ApprovalRules } from '../git/repository/scope.js'
import type { Accounts, Rights } from '../http/accounts.js'
import { allows, decidingPattern } from '../patterns.js'

/** What a configuration grants, a line for each repository, principal with a token, and group. */
export function summarise({ policy, http: { accounts } }: Config): string[] {
  const principals = new Map([...(accounts?.tokens.values() ?? [])].map(({ principal }) => [principal.name, principal]))
  const disabled = [...(accounts?.disabled ?? [])]
  return [
    `mode ${policy.mode} at most, ${accounts ? 'with' : 'without'} authentication`,
    ...policy.roots.map(({ name, path, settings }) =>
      name === undefined
        ? `root ${path}`
        : [`repository ${name}: ${settings?.url ?? path}`, ...describeApproval(settings?.approval)].join('; '),
    ),
    ...[...principals]
      .filter(([name]) => !disabled.includes(name))
      .map(([name, rights]) => `principal ${name}: ${describe(rights)}`),
    ...disabled.map((name) => `principal ${name}: disabled`),
    ...[...(accounts?.oidc?.groups ?? [])].map(([name, rights]) => `group ${name}: ${describe(rights)}`),
    ...idlePatterns(policy, accounts),
    ...idleCloning(policy, accounts),
  ]
}

function describe({ grants, maxWorktrees, metrics }: Rights): string {
  const worktrees = maxWorktrees === undefined ? [] : [`at most ${maxWorktrees} worktrees`]
  return [...grants.map(describeGrant), ...worktrees, ...(metrics ? ['metrics'] : [])].join('; ')
}

export function describeGrant({ mode, repositories, toolsets, branches, tags, oversight, clone }: Grant): string {
  const limits = Object.entries({ toolsets, branches, tags }).flatMap(([key, list]) =>
    list ? [`${key} ${list.join(', ') || 'none'}`] : [],
  )
  const oversees = oversight ? [`oversight ${oversight}`] : []
  return [
    `${mode} in ${repositories.join(', ') || 'no repository'}`,
    ...limits,
    ...(clone ? ['plain git'] : []),
    ...oversees,
  ].join('; ')
}

export function describeApproval(rules: ApprovalRules | undefined): string[] {
  return Object.entries(rules ?? {}).flatMap(([kind, patterns]: [string, string[] | undefined]) =>
    patterns?.length ? [`approval for ${kind} ${patterns.join(', ')}`] : [],
  )
}

export function grantsOf(accounts: Accounts | undefined): Grant[] {
  return [...(accounts?.principals.values() ?? []), ...(accounts?.oidc?.groups.values() ?? [])].flatMap(
    ({ grants }) => grants,
  )
}

function idleCloning({ roots }: PolicyConfig, accounts: Accounts | undefined): string[] {
  return grantsOf(accounts)
    .filter(
      ({ clone, repositories }) =>
        clone && !roots.some(({ name, settings }) => name && settings?.url && allows(repositories, name)),
    )
    .map(({ location }) => `note: clone allows nothing, since no repository of this grant has a url (${location})`)
}

/** Such a pattern is allowed, but is more often a slip. */
function idlePatterns({ roots }: PolicyConfig, accounts: Accounts | undefined): string[] {
  const notes = grantsOf(accounts).flatMap(({ repositories, location }) =>
    repositories
      .filter((pattern) => pattern !== '*' && !roots.some(({ name }) => name && decidingPattern([pattern], name)))
      .map((pattern) => `note: ${pattern} matches no repository (${location})`),
  )
  return [...new Set(notes)]
}
