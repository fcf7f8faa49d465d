const REPOSITORY_ARGUMENTS = ['repo_path', 'working_dir', 'repo_root']
const BY_TYPE = { integer: 1, boolean: true, string: 'main' }

export const repositoryArgument = ({ inputSchema }) =>
  REPOSITORY_ARGUMENTS.find((name) => name in inputSchema.properties)

/** Arguments of the right shape for any tool of `tools/list`: those of `values` that it takes, and its required ones. */
export function argumentsFor(tool, repository, values = {}) {
  const { properties, required = [] } = tool.inputSchema
  const given = { ...values, [repositoryArgument(tool)]: repository }
  const entries = Object.entries(properties)
    .filter(([name]) => name in given || required.includes(name))
    .map(([name, { type, enum: choices }]) => {
      const value = given[name] ?? choices?.[0] ?? BY_TYPE[type] ?? 'main'
      return [name, type === 'array' ? [value] : value]
    })
  return Object.fromEntries(entries)
}
