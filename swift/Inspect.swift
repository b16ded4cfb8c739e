import CTalon

/// Describes a class, struct or enum of this process, with the sizes and offsets that the runtime has worked out.
/// None of the type's code is run.
public func inspect(_ type: Any.Type) throws(TalonError) -> TypeDeclaration {
    var declarations: UnsafeMutablePointer<talon_declarations>?
    try check { talon_inspect_type(handle(of: type), &declarations, $0) }
    defer { talon_declarations_release(declarations) }
    return Declarations(declarations!.pointee).types[0]
}

/// Describes the class of `object`.
public func inspect(object: AnyObject) throws(TalonError) -> TypeDeclaration {
    try inspect(type(of: object))
}

/// Reads what an executable or library declares. `architecture` chooses among those of a fat file.
public func inspect(fileAt path: String, architecture: String? = nil) throws(TalonError) -> Declarations {
    var file: OpaquePointer?
    var declarations: UnsafeMutablePointer<talon_declarations>?
    try check { talon_file_open(path, architecture, &file, $0) }
    defer { talon_file_close(file) }
    try check { talon_inspect_file(file!, nil, &declarations, $0) }
    defer { talon_declarations_release(declarations) }
    return Declarations(declarations!.pointee)
}

/// All that a file declares. What it cannot tell is nil: nothing is guessed.
public struct Declarations: Sendable {
    /// Classes, actors, structs and enums.
    public let types: [TypeDeclaration]
    public let protocols: [TypeDeclaration]
    /// The members of protocols' extensions, and of types that another file declares.
    public let extensions: [TypeDeclaration]
    /// The Objective-C classes, categories and protocols that belong to none of `types`.
    public let objectiveC: [TypeDeclaration]
    public let conformances: [ConformanceDeclaration]
    /// The functions that belong to no type.
    public let functions: [MethodDeclaration]
    /// One for each record that is damaged or unknown.
    public let problems: [String]

    init(_ raw: talon_declarations) {
        conformances = pointers(raw.conformances.items, raw.conformances.count).map {
            ConformanceDeclaration($0.pointee)
        }
        let converter: DeclarationConverter = DeclarationConverter(conformances)
        types = converter.types(raw.types)
        protocols = converter.types(raw.protocols)
        extensions = converter.types(raw.extensions)
        objectiveC = converter.types(raw.objc)
        functions = converter.methods(raw.functions)
        problems = strings(raw.problems)
    }
}

/// Converts each type and method once, however many subclasses refer to it.
final class DeclarationConverter {
    /// By the name of the type.
    let conformances: [String: [ConformanceDeclaration]]
    private var knownTypes: [UnsafePointer<talon_type_info>: TypeDeclaration] = [:]
    private var knownMethods: [UnsafePointer<talon_method_info>: MethodDeclaration] = [:]

    init(_ conformances: [ConformanceDeclaration]) {
        self.conformances = Dictionary(grouping: conformances, by: \.type)
    }

    func type(_ raw: UnsafePointer<talon_type_info>) -> TypeDeclaration {
        let converted: TypeDeclaration = knownTypes[raw] ?? TypeDeclaration(raw.pointee, self)
        knownTypes[raw] = converted
        return converted
    }

    func types(_ list: talon_type_list) -> [TypeDeclaration] {
        pointers(list.items, list.count).map(type)
    }

    func methods(_ list: talon_method_list) -> [MethodDeclaration] {
        pointers(list.items, list.count).map { raw in
            let converted: MethodDeclaration = knownMethods[raw] ?? MethodDeclaration(raw.pointee)
            knownMethods[raw] = converted
            return converted
        }
    }
}

func pointers<Item>(_ items: UnsafePointer<UnsafePointer<Item>>?, _ count: Int) -> UnsafeBufferPointer<
    UnsafePointer<Item>
> {
    UnsafeBufferPointer(start: items, count: count)
}

func strings(_ list: talon_text_list) -> [String] {
    pointers(list.items, list.count).map { String(cString: $0) }
}

func optionalString(_ text: UnsafePointer<CChar>?) -> String? {
    text.map { String(cString: $0) }
}

func known(_ number: Int64) -> Int? {
    number == Int64(TALON_NOT_KNOWN) ? nil : Int(number)
}
