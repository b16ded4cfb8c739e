// Classes that know nothing of Talon. The tests build them unoptimised, optimised, and as a resilient library.

nonisolated(unsafe) var keptStrongly: Node?
nonisolated(unsafe) weak var keptWeakly: Node?
nonisolated(unsafe) unowned var keptUnowned: Node?

/// Counts its living instances, so that a test sees a leak or an early release.
public final class Token: CustomStringConvertible {
    nonisolated(unsafe) static var living: Int = 0
    public let id: Int
    public init(id: Int) {
        self.id = id
        Token.living += 1
    }
    deinit { Token.living -= 1 }
    public var description: String { "token \(id)" }
}

public enum Refusal: Error { case negative(Int) }

// MARK: Initializers

open class Account {
    public var balance: Int
    public let token: Token = Token(id: 0)
    public init(balance: Int) { self.balance = balance }
    public required init(copying amount: Int) { balance = amount + 1 }
    public init?(positive: Int) {
        guard positive > 0 else { return nil }
        balance = positive
    }
    public init(checked: Int) throws {
        guard checked >= 0 else { throw Refusal.negative(checked) }
        balance = checked
    }
    public init<Number: BinaryInteger>(any number: Number) { balance = Int(number) }
    public convenience init(doubling half: Int) { self.init(balance: 2 * half) }
    public required convenience init(tripling third: Int) { self.init(balance: 3 * third) }
    open var summary: String { "account \(balance)" }
}

/// Inherits every initializer.
public class Savings: Account {
    public var owner: String = "a name too long for a small string"
    public override var summary: String { "savings \(balance)" }
}

/// Inherits none.
public class Loan: Account {
    public var lender: String
    public init(lender: String) {
        self.lender = lender
        super.init(balance: -1)
    }
    public required init(copying amount: Int) {
        lender = "copy"
        super.init(copying: amount)
    }
    public required convenience init(tripling third: Int) { self.init(lender: "third") }
}

public class Guarded {
    public var code: Int
    private init(code: Int) { self.code = code }
    public init() { code = 0 }
    public convenience init(guess: Int) { self.init(code: guess) }
}

/// Cannot see the private initializer, so it must not be made through it.
public class Outsider: Guarded {
    public var token: Token
    public override init() { token = Token(id: 1) }
}

public actor Teller {
    public let desk: Int
    public init(desk: Int) { self.desk = desk }
    public init(waitingFor desk: Int) async {
        await Task.yield()
        self.desk = desk
    }
}

// MARK: Fields

public protocol Named: AnyObject { var name: String { get } }

open class Box<Item> {
    public var count: Int8 = 1
    public var item: Item
    public init(_ item: Item) { self.item = item }
}

public final class Labelled: Box<String> {
    public var token: Token? = nil
}

public struct Point {
    public var x: Int32
    public var y: Double
}

@propertyWrapper public struct Even {
    var value: Int = 0
    public init() {}
    public var wrappedValue: Int {
        get { value }
        set { value = newValue & ~1 }
    }
}

public class Node: Named {
    public let id: Int
    public var name: String = "node" { didSet { renames += 1 } }
    public var renames: Int = 0
    public var token: Token
    public var anything: Any = 0
    public var origin: Point = Point(x: 1, y: 2.5)
    public var kind: Int.Type = Int.self
    public weak var next: Node?
    public weak var delegate: (any Named)?
    public unowned var parent: Node?
    public unowned(unsafe) var sibling: Node?
    public var child: Node?
    private var secret: [Int] = [4, 2]
    public lazy var late: Int = id + 100
    @Even public var even: Int
    public var twice: Int { 2 * id + secret.count - 2 }

    public init(id: Int) {
        self.id = id
        token = Token(id: id)
    }

    public init(leaking id: Int) throws {
        self.id = id
        token = Token(id: id)
        keptStrongly = self
        throw Refusal.negative(id)
    }

    /// Refers to itself weakly and through an unowned reference, both of which end with it.
    public init(knotted id: Int) {
        self.id = id
        token = Token(id: id)
        next = self
        child = Node(id: 0)
        child?.parent = self
    }
}

public struct Ticket: ~Copyable {
    public var number: Int = 1
}

public final class Awkward {
    public var action: (Int) -> Int = { $0 + 1 }
    public var ticket: Ticket = Ticket()
    var hidden: Int = 12
    public init() {}
}

// MARK: Pools

public class Particle {
    public var energy: Int
    public var history: [Int] = []
    public init(energy: Int) { self.energy = energy }
}

public final class Photon: Particle {}
public final class Elements: ManagedBuffer<Int, Int> {}

// MARK: For the tests

@_cdecl("store_tokens")
public func tokens() -> Int { Token.living }

/// Keeps a Node in a global variable: strongly for 0, weakly for 1, unowned for 2. Nil lets go of it.
@_cdecl("store_keep")
public func keep(_ object: UnsafeRawPointer?, _ how: Int) {
    let node: Node? = object.map { Unmanaged<Node>.fromOpaque($0).takeUnretainedValue() }
    switch how {
    case 0: keptStrongly = node
    case 1: keptWeakly = node
    default: keptUnowned = node
    }
}

@_cdecl("store_weak_is_nil")
public func weakIsNil() -> Bool { keptWeakly == nil }

@_cdecl("store_make_particle")
public func makeParticle(_ energy: Int) -> UnsafeMutableRawPointer {
    Unmanaged.passRetained(Particle(energy: energy)).toOpaque()
}

@_cdecl("store_energy")
public func energy(_ object: UnsafeRawPointer) -> Int {
    let particle: Particle = Unmanaged<Particle>.fromOpaque(object).takeUnretainedValue()
    return particle.history.isEmpty ? particle.energy : -1
}
