// A library that the program loads while it runs.
@inline(never) public func answer(_ x: Int) -> Int { x + 1 }

@_cdecl("plugin_run") public func run() -> Int { answer(answer(40)) }
