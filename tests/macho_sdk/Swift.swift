// The least standard library that lets the compiler emit classes for Apple's systems, where we have no SDK.

precedencegroup AssignmentPrecedence {
    assignment: true
}

public typealias Void = ()
public typealias AnyObject = Builtin.AnyObject

@_marker public protocol Copyable {}
@_marker public protocol Escapable {}
@_marker public protocol BitwiseCopyable {}
@_marker public protocol Sendable {}

public protocol ExpressibleByNilLiteral {
    init(nilLiteral: ())
}

@frozen public enum Optional<Wrapped>: ExpressibleByNilLiteral {
    case none
    case some(Wrapped)

    @_transparent public init(nilLiteral: ()) { self = .none }
}

@frozen public struct Int {
    public var _value: Builtin.Int64
}

@frozen public struct UnsafeMutableRawPointer {
    public var _rawValue: Builtin.RawPointer
}
