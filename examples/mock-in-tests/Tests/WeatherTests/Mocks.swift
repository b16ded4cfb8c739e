@testable import Weather

final class Freezing: Station, @unchecked Sendable {
    override func temperature(in city: String) async throws -> Int { -5 }
}

final class Warm: Station, @unchecked Sendable {
    override func temperature(in city: String) async throws -> Int { 25 }
}
