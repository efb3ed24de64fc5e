// Package manual tests the README and the pages under docs. It holds no code of its own.
//
// In a console block, each command after "$ " is run, and must print the lines that
// follow it, in their order. In those lines "..." stands for any text. A "$ cat FILE" of
// a file that does not exist makes that file. A command after "# ", or in an sh block, needs a
// fabric or files of the reader's. It is run only if it has --demo, and else only parsed.
package manual
