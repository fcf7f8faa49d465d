import t from 'tap'
import * as shape from '../../src/forge/github-shapes.js'
import { CommentShape, IssueShape } from '../../src/forge/shapes.js'
import { playGitHubRules } from '../forge/host-rules.js'
import { GitHubStandIn } from '../helpers/forge/github.js'
import { teamOn } from '../helpers/forge/scenario.js'
import { cli } from '../helpers/team.js'
import { load, recordExchanges, skip, unusedRoutes } from './descriptions.js'

/** What the adapter asks of a reply, by the name under which GitHub describes it. */
const SHAPES = {
  'pull-request': shape.Pull,
  'pull-request-simple': shape.Pull,
  'full-repository': shape.Repository,
  'git-ref': shape.GitRef,
  'pull-request-review': shape.Review,
  'pull-request-review-comment': shape.LineComment,
  issue: IssueShape,
  'branch-with-protection': shape.Branch,
  'repository-collaborator-permission': shape.Permission,
  'issue-comment': CommentShape,
  'check-run': shape.CheckRun,
  'workflow-run': shape.WorkflowRun,
  job: shape.Job,
  'simple-commit-status': shape.Status,
}

function describedBy(description) {
  const resolve = (node) => {
    const found = node?.$ref
      ? node.$ref
          .split('/')
          .slice(1)
          .reduce((at, key) => at[key], description)
      : node
    return found?.allOf?.length === 1 ? { ...resolve(found.allOf[0]), nullable: found.nullable } : found
  }
  const typeOf = (value) => (Array.isArray(value) ? 'array' : Number.isInteger(value) ? 'integer' : typeof value)

  /** Where a value has what its schema does not describe. A reply may leave members out, and a request may not. */
  function* strays(value, node, at, isWhole) {
    const schema = resolve(node)
    if (schema?.oneOf && value !== null) {
      const faults = schema.oneOf.map((one) => [...strays(value, one, at, isWhole)])
      return yield* faults.sort((one, other) => one.length - other.length)[0]
    }
    if (schema?.allOf) return yield* strays(value, schema.allOf[0], at, isWhole)
    if (!schema) return yield `${at} is not described`
    if (value === null) return schema.nullable || (yield `${at} is null`)
    if (schema.type && schema.type !== typeOf(value)) return yield `${at} is no ${schema.type}`
    if (schema.enum && !schema.enum.includes(value)) yield `${at} cannot be ${value}`
    if (isWhole) yield* (schema.required ?? []).filter((key) => !(key in value)).map((key) => `${at} lacks ${key}`)
    for (const [key, member] of typeof value === 'object' ? Object.entries(value) : [])
      yield* strays(member, schema.items ?? schema.properties?.[key], `${at}/${key}`, isWhole)
  }

  /** Where the adapter counts on more than GitHub promises. */
  function* presumptions(ours, node, at) {
    const theirs = resolve(node)
    const isNullable = ours.anyOf?.some(({ type }) => type === 'null')
    if (theirs.nullable && !isNullable) yield `${at} may be null`
    const { properties = {}, required = [], type } = isNullable ? ours.anyOf[0] : ours
    if (type && type !== theirs.type) yield `${at} is no ${type}`
    for (const [key, member] of Object.entries(properties)) {
      if (required.includes(key) && !theirs.required?.includes(key)) yield `${at}/${key} may be absent`
      if (theirs.properties[key]) yield* presumptions(member, theirs.properties[key], `${at}/${key}`)
    }
  }

  function* faults({ route, query, body, reply }) {
    const [method, path] = route.split(' ')
    const operation = description.paths[path]?.[method.toLowerCase()]
    if (!operation) return yield `${route} is not described`
    const json = (part) => resolve(part)?.content?.['application/json']?.schema
    for (const [name, value] of Object.entries(query)) {
      const parameter = operation.parameters.map(resolve).find((one) => one.name === name && one.in === 'query')
      yield* strays(/^\d+$/.test(value) ? Number(value) : value, parameter?.schema, `${route}?${name}`)
    }
    if (body) yield* strays(body, json(operation.requestBody), `${route} request`, true)
    const response = operation.responses[reply.status]
    if (!response) yield `${route} never answers ${reply.status}`
    else if (reply.body) yield* strays(reply.body, json(response), `${route} reply`)
  }
  return { faults, presumptions }
}

t.test("the adapter and the stand-in keep to GitHub's own descriptions", { skip }, async (t) => {
  const host = await GitHubStandIn.start(t)
  const { exchanges: all } = await recordExchanges(
    t,
    host,
    playGitHubRules,
    teamOn(host, { credentials: host.installApp() }),
  )
  await cli(['doctor', '-r', host.seed.path, '--forge', `github=${host.origin}`], {
    env: { GIT_MCP_FORGE_TOKEN: host.token },
  })
  t.strictSame(unusedRoutes(host), [])
  // GitHub describes its refusal of a token and its ETags once for the whole API, and not with each route.
  const exchanges = all.filter(({ reply }) => reply.status !== 403 && reply.status !== 304)
  const isGraph = ({ route }) => route === 'POST /graphql'

  for (const product of ['api.github.com', 'ghec', 'ghes-3.17']) {
    const description = load(`./node_modules/@octokit/openapi/generated/${product}.json`)
    const { faults, presumptions } = describedBy(description)
    const found = exchanges.filter((exchange) => !isGraph(exchange)).flatMap((exchange) => [...faults(exchange)])
    t.strictSame([...new Set(found)], [], `requests and replies, on ${product}`)
    const presumed = Object.entries(SHAPES).flatMap(([name, ours]) => [
      ...presumptions(ours, description.components.schemas[name], name),
    ])
    t.strictSame(presumed, [], `every reply that ${product} may give is accepted`)
    const merge = { route: 'PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge', query: {}, reply: { status: 299 } }
    t.equal([...faults({ ...merge, body: { head: 'x', merge_method: 'y' } })].length, 3, 'a wrong exchange is found')
  }

  const { buildClientSchema, graphql, parse, validate } = load('graphql')
  const published = load('./node_modules/@octokit/graphql-schema/schema.json')
  const schema = buildClientSchema(published.data ?? published)
  t.strictSame(validate(schema, parse(shape.draftMutation(true))), [])
  for (const { body, reply } of exchanges.filter(isGraph)) {
    const result = await graphql({
      schema,
      source: body.query,
      variableValues: body.variables,
      rootValue: reply.body.data,
    })
    t.strictSame(JSON.parse(JSON.stringify(result)), reply.body)
  }
})
