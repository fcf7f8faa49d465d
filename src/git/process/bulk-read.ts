/** The environment of a git that goes through thousands of commits, and whose output nobody needs line by line. */
export const BULK_READ = {
  // Into a pipe git writes each commit by itself, which wakes the reader each time.
  GIT_FLUSH: '0',
  // Git allocates and frees every blob. By default glibc returns that memory each time, which costs a seventh of the run.
  MALLOC_TRIM_THRESHOLD_: String(2 ** 27),
  MALLOC_MMAP_THRESHOLD_: String(2 ** 25),
}
