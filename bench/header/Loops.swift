// Swift's own calls from another module, for loops.c to time.
import Counter

@_cdecl("swift_vtable")
public func vtable(_ object: UnsafeRawPointer, _ rounds: Int) -> Int {
    let counter: Counter = Unmanaged.fromOpaque(object).takeUnretainedValue()
    var value: Int = 0
    for _ in 0..<rounds { value = counter.add(value) }
    return value
}

@_cdecl("swift_floats")
public func floats(_ object: UnsafeRawPointer, _ rounds: Int) -> Int {
    let counter: Counter = Unmanaged.fromOpaque(object).takeUnretainedValue()
    var value: Double = Double(rounds)
    for _ in 0..<rounds { value = counter.scale(1, by: value) }
    return Int(value)
}

@_cdecl("swift_direct")
public func direct(_ object: UnsafeRawPointer, _ rounds: Int) -> Int {
    let counter: Counter = Unmanaged.fromOpaque(object).takeUnretainedValue()
    var value: Int = 0
    for _ in 0..<rounds { value = counter.seal(value) }
    return value
}
