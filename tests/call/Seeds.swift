// What the generated functions of the differential test share: a value of any type from a seed, and a log.
// It is built for library evolution, so its types also stand for those of another, resilient module.

nonisolated(unsafe) var log = ""
nonisolated(unsafe) var liveObjects = 0
nonisolated(unsafe) var currentSeed = 0
nonisolated(unsafe) var isThrowing = false

public protocol Seeded { init(seed: Int) }

public protocol First { static func first() -> Int }
public protocol Second: First { static func second() -> Int }
public protocol Third { static func third() -> Int }
public protocol Shared: AnyObject { static func shared() -> Int }
extension First { public static func first() -> Int { 1 } }
extension Second { public static func second() -> Int { 2 } }
extension Third { public static func third() -> Int { 3 } }
extension Shared { public static func shared() -> Int { 4 } }

open class Counted: Seeded, Second, Third, Shared, CustomDebugStringConvertible, @unchecked Sendable {
    let seed: Int
    public required init(seed: Int) {
        self.seed = seed
        liveObjects += 1
    }
    deinit { liveObjects -= 1 }
    public var debugDescription: String { "\(Self.self)#\(seed)" }
}

public struct Hidden: Seeded, Second, Third {
    let object: Counted
    let flag: Bool
    public init(seed: Int) { (object, flag) = make(seed) }
}

public struct Word: Seeded, Second, Third {
    let value: Int
    public init(seed: Int) { value = make(seed) }
}

@frozen public struct Frozen: Seeded, Second, Third {
    public let object: Counted
    public let ratio: Float
    public init(seed: Int) { (object, ratio) = make(seed) }
}

public enum Open: Seeded, Error {
    case none
    case some(Counted)
    public init(seed: Int) { self = seed % 3 == 0 ? .none : .some(make(seed)) }
}

@frozen public enum Closed: Seeded, Error {
    case none
    case some(Counted)
    public init(seed: Int) { self = seed % 3 == 0 ? .none : .some(make(seed)) }
}

@frozen public struct Action: Seeded, CustomDebugStringConvertible {
    public let run: (Int) -> String
    public init(seed: Int) {
        let object = Counted(seed: seed)
        run = { "\(object) \($0)" }
    }
    public var debugDescription: String { run(1) }
}

@frozen public struct Watcher: Seeded {
    static let watched = Counted(seed: 0)
    public weak var target: Counted?
    public let mark: Int16
    public init(seed: Int) { (target, mark) = (Self.watched, make(seed)) }
}

public func mix(_ seed: Int, _ salt: Int) -> Int {
    var bits = UInt64(truncatingIfNeeded: seed &* 31 &+ salt) &* 0x9e37_79b9_7f4a_7c15
    bits = (bits ^ (bits >> 29)) &* 0xbf58_476d_1ce4_e5b9
    return Int((bits ^ (bits >> 32)) >> 1)
}

extension Int: Second, Third {}
extension Double: Second, Third {}
extension String: Seeded, Second, Third {
    public init(seed: Int) { self = seed % 2 == 0 ? "s\(seed % 1000)" : "a string on the heap, \(seed)" }
}
extension Substring: Seeded { public init(seed: Int) { self = String(seed: seed).dropFirst() } }
extension Character: Seeded { public init(seed: Int) { self = Character("\(seed % 10)") } }
extension Bool: Seeded { public init(seed: Int) { self = seed % 2 == 0 } }
extension UnsafeRawPointer: Seeded { public init(seed: Int) { self.init(bitPattern: seed | 1)! } }
extension Optional: Seeded { public init(seed: Int) { self = seed % 4 == 0 ? .none : .some(make(mix(seed, 1))) } }
extension Array: Seeded { public init(seed: Int) { self = (0..<seed % 3).map { make(mix(seed, $0)) } } }
extension ArraySlice: Seeded { public init(seed: Int) { self = [Element](seed: seed)[...] } }
extension Dictionary: Seeded { public init(seed: Int) { self = [make(seed): make(mix(seed, 1))] } }
extension Result: Seeded {
    public init(seed: Int) { self = seed % 2 == 0 ? .success(make(mix(seed, 1))) : .failure(make(mix(seed, 1))) }
}
extension Range: Seeded {
    public init(seed: Int) {
        let (a, b): (Bound, Bound) = make(seed)
        self = Swift.min(a, b)..<Swift.max(a, b)
    }
}

func vector<V: SIMD>(_: V.Type, _ seed: Int) -> V { V((0..<V.scalarCount).map { make(mix(seed, $0)) as V.Scalar }) }
func integer<I: FixedWidthInteger>(_: I.Type, _ seed: Int) -> I {
    I(truncatingIfNeeded: mix(seed, 1)) &<< (I.bitWidth / 2) ^ I(truncatingIfNeeded: mix(seed, 2))
}
func float<F: BinaryFloatingPoint>(_: F.Type, _ seed: Int) -> F { F(seed % 2000 - 1000) / 7 }

func store<T>(_ value: T, _ place: UnsafeMutableRawPointer) {
    place.initializeMemory(as: T.self, repeating: value, count: 1)
}

/// Tuples and metatypes conform to nothing, so they are recognised by the kind of their metadata.
func fill(_ type: Any.Type, _ seed: Int, _ place: UnsafeMutableRawPointer) {
    let metadata = unsafeBitCast(type, to: UnsafeRawPointer.self)
    switch metadata.load(as: Int.self) {
    case 0x301:
        for index in 0..<metadata.load(fromByteOffset: 8, as: Int.self) {
            let element = metadata + 24 + 16 * index
            let offset = Int(element.load(fromByteOffset: 8, as: UInt32.self))
            fill(element.load(as: Any.Type.self), mix(seed, index), place + offset)
        }
    case 0x304: store(metadata.load(fromByteOffset: 8, as: Int.self), place)
    case 0x306: store(Word.self as any Second.Type, place)
    case 0x303:
        switch type {
        case _ where type == Any.self: store(seed % 2 == 0 ? Hidden(seed: seed) as Any : Action(seed: seed), place)
        case _ where type == AnyObject.self: store(Counted(seed: seed) as AnyObject, place)
        case _ where type == (any Error).self: store(Open(seed: seed) as any Error, place)
        case _ where type == (any Shared).self: store(Counted(seed: seed) as any Shared, place)
        case _ where type == (any Shared & Third).self: store(Counted(seed: seed) as any Shared & Third, place)
        default: store(Frozen(seed: seed) as any Second, place)
        }
    default: fillNominal(type, seed, place)
    }
}

func fillNominal(_ type: Any.Type, _ seed: Int, _ place: UnsafeMutableRawPointer) {
    func seeded<S: Seeded>(_: S.Type) { store(S(seed: seed), place) }
    func whole<I: FixedWidthInteger>(_ type: I.Type) { store(integer(type, seed), place) }
    func real<F: BinaryFloatingPoint>(_ type: F.Type) { store(float(type, seed), place) }
    func lanes<V: SIMD>(_ type: V.Type) { store(vector(type, seed), place) }
    switch type {
    case let type as any Seeded.Type: seeded(type)
    case let type as any FixedWidthInteger.Type: whole(type)
    case let type as any BinaryFloatingPoint.Type: real(type)
    case let type as any SIMD.Type: lanes(type)
    default: fatalError("no seeded value of \(type)")
    }
}

public func make<T>(_ seed: Int) -> T {
    let place = UnsafeMutablePointer<T>.allocate(capacity: 1)
    defer { place.deallocate() }
    fill(T.self, seed, place)
    return place.move()
}

/// The value that a function gives back: as its result, its error or through an inout parameter.
public func answer<T>() -> T { make(currentSeed) }
public func note<T>(_ value: T) { log += String(reflecting: value) + "\n" }
public func expect(_ actual: Int, _ expected: Int) { log += actual == expected ? "" : "a wrong witness table\n" }
public func shouldThrow() -> Bool { isThrowing }

// For the driver.

@_cdecl("seeds_fill") public func seedsFill(_ type: UnsafeRawPointer, _ seed: Int, _ place: UnsafeMutableRawPointer) {
    fill(unsafeBitCast(type, to: Any.Type.self), mix(seed, 0), place)
}

@_cdecl("seeds_begin") public func seedsBegin(_ seed: Int, _ throwing: Bool) {
    (log, currentSeed, isThrowing) = ("", mix(seed, 0), throwing)
}

@_cdecl("seeds_log") public func seedsLog(_ buffer: UnsafeMutablePointer<CChar>, _ size: Int) {
    let bytes = log.utf8CString
    _ = UnsafeMutableBufferPointer(start: buffer, count: size).initialize(fromContentsOf: bytes)
}

@_cdecl("seeds_live_objects") public func seedsLiveObjects() -> Int {
    _ = Watcher.watched
    return liveObjects - 1
}
