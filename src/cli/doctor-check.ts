export interface Check {
  subject: string
  /** Says what it found, or throws what is wrong. */
  run(): string | Promise<string>
  mend: string
}
