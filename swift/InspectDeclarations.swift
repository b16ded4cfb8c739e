import CTalon

/// A type, protocol or extension.
public final class TypeDeclaration: Sendable {
    /// In the order of `talon_declaration_kind`.
    public enum Kind: UInt32, Sendable {
        case `class`, `struct`, `enum`, `protocol`, `extension`
        case objectiveCClass, objectiveCCategory, objectiveCProtocol
    }

    public let kind: Kind
    /// "Shop.Box", without generic arguments.
    public let name: String
    public let isActor: Bool
    /// With its generic arguments.
    public let superclassName: String?
    /// Nil also when the superclass is in another file, or is written in Objective-C.
    public let superclass: TypeDeclaration?
    /// Its own: "A", "each B". Metadata does not keep their names.
    public let genericParameters: [String]
    public let constraints: [String]
    /// Those that it conforms to unconditionally, or inherits.
    public let protocols: [String]
    /// Of a class's instance with its header, or of a value.
    public let size: Int?
    public let alignment: Int?
    /// Its own stored properties, or an enum's cases.
    public let fields: [FieldDeclaration]
    /// Its own, overrides included; a protocol's requirements.
    public let methods: [MethodDeclaration]
    /// The ancestors' methods whose slots it does not override.
    public let inheritedMethods: [MethodDeclaration]

    /// Its own, with their witnesses.
    public let conformances: [ConformanceDeclaration]

    /// The stored properties of the class and its ancestors, in the order of an instance.
    public var allFields: [FieldDeclaration] { (superclass?.allFields ?? []) + fields }

    init(_ raw: talon_type_info, _ converter: DeclarationConverter) {
        kind = Kind(rawValue: raw.kind.rawValue)!
        name = String(cString: raw.name)
        isActor = raw.is_actor
        superclassName = optionalString(raw.superclass)
        superclass = raw.superclass_info.map(converter.type)
        genericParameters = strings(raw.generic_parameters)
        constraints = strings(raw.constraints)
        protocols = strings(raw.protocols)
        size = known(raw.size)
        alignment = known(raw.alignment)
        fields = pointers(raw.fields.items, raw.fields.count).map { FieldDeclaration($0.pointee) }
        methods = converter.methods(raw.methods)
        inheritedMethods = converter.methods(raw.inherited)
        conformances = converter.conformances[name] ?? []
    }
}

/// A stored property, or a case of an enum.
public struct FieldDeclaration: Hashable, Sendable {
    /// In the order of `talon_field_ownership`.
    public enum Ownership: UInt32, Sendable {
        case strong, weak, unowned, unownedUnsafe
    }

    /// Nil if the module was built without reflection.
    public let name: String?
    /// As declared. Nil also for a case with no payload.
    public let type: String?
    public let offset: Int?
    public let ownership: Ownership
    public let isVar: Bool
    public let isIndirect: Bool

    init(_ raw: talon_field_info) {
        name = optionalString(raw.name)
        type = optionalString(raw.type)
        offset = known(raw.offset)
        ownership = Ownership(rawValue: raw.ownership.rawValue)!
        isVar = raw.is_var
        isIndirect = raw.is_indirect
    }
}

/// A method, initializer, deinitializer, accessor or free function.
public struct MethodDeclaration: Hashable, Sendable {
    /// In the order of `talon_method_kind`.
    public enum Kind: UInt32, Sendable {
        case function, initializer, deinitializer, getter, setter, modify, read, otherAccessor
    }

    /// The ways in which calls get to a method.
    public struct Dispatch: OptionSet, Hashable, Sendable {
        public let rawValue: UInt32
        public init(rawValue: UInt32) { self.rawValue = rawValue }

        public static let vtable: Dispatch = Dispatch(rawValue: UInt32(TALON_DISPATCH_VTABLE))
        public static let witness: Dispatch = Dispatch(rawValue: UInt32(TALON_DISPATCH_WITNESS))
        public static let direct: Dispatch = Dispatch(rawValue: UInt32(TALON_DISPATCH_DIRECT))
        public static let objectiveC: Dispatch = Dispatch(rawValue: UInt32(TALON_DISPATCH_OBJC))
    }

    /// What the binary says of a method. A missing trait may still be in the source.
    public struct Traits: OptionSet, Hashable, Sendable {
        public let rawValue: UInt32
        public init(rawValue: UInt32) { self.rawValue = rawValue }

        public static let `static`: Traits = Traits(rawValue: UInt32(TALON_METHOD_IS_STATIC))
        public static let async: Traits = Traits(rawValue: UInt32(TALON_METHOD_IS_ASYNC))
        public static let dynamic: Traits = Traits(rawValue: UInt32(TALON_METHOD_IS_DYNAMIC))
        public static let override: Traits = Traits(rawValue: UInt32(TALON_METHOD_IS_OVERRIDE))
        public static let deleted: Traits = Traits(rawValue: UInt32(TALON_METHOD_IS_DELETED))
        public static let required: Traits = Traits(rawValue: UInt32(TALON_METHOD_IS_REQUIRED))
        public static let convenience: Traits = Traits(rawValue: UInt32(TALON_METHOD_IS_CONVENIENCE))
        public static let exported: Traits = Traits(rawValue: UInt32(TALON_METHOD_IS_EXPORTED))
    }

    /// "Shop.Till.price(_:)", or with no symbol "Shop.Till.method#3".
    public let name: String
    /// "func price(_: Swift.Int) -> Swift.Int". Nil with no symbol.
    public let declaration: String?
    public let kind: Kind
    public let dispatch: Dispatch
    public let traits: Traits
    /// Of its vtable slot from the metadata's address point, or of a requirement's entry in a witness table.
    public let slotOffset: Int?
    /// Of its instructions. For a class's init that is the allocating entry, and for its deinit the deallocating one.
    public let address: UInt64?
    /// Of the non-allocating init, or the deinit that does not free.
    public let innerAddress: UInt64?
    public let symbol: String?
    public let selector: String?

    init(_ raw: talon_method_info) {
        name = String(cString: raw.name)
        declaration = optionalString(raw.declaration)
        kind = Kind(rawValue: raw.kind.rawValue)!
        dispatch = Dispatch(rawValue: raw.dispatch)
        traits = Traits(rawValue: raw.traits)
        slotOffset = known(raw.slot_offset)
        address = raw.entry.address == 0 ? nil : raw.entry.address
        innerAddress = raw.inner.address == 0 ? nil : raw.inner.address
        symbol = optionalString(raw.entry.symbol)
        selector = optionalString(raw.selector)
    }
}

/// A type's conformance to a protocol.
public struct ConformanceDeclaration: Hashable, Sendable {
    /// What stands for one requirement.
    public enum Witness: Hashable, Sendable {
        case method(requirement: String, address: UInt64?)
        case associatedType(name: String, type: String?)
    }

    public let type: String
    public let `protocol`: String
    public let constraints: [String]
    public let witnesses: [Witness]

    init(_ raw: talon_conformance_info) {
        type = String(cString: raw.type)
        `protocol` = String(cString: raw.protocol)
        constraints = strings(raw.constraints)
        witnesses = pointers(raw.witnesses.items, raw.witnesses.count).map { pointer in
            let witness: talon_witness_info = pointer.pointee
            guard let requirement: talon_method_info = witness.requirement?.pointee else {
                return .associatedType(
                    name: String(cString: witness.associated_type!), type: optionalString(witness.type))
            }
            return .method(
                requirement: String(cString: requirement.name), address: witness.address == 0 ? nil : witness.address)
        }
    }
}
