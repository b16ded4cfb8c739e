// Code that was not written to be tested: no protocols, and nothing is injected.

public struct Offline: Error {}

public class Station: @unchecked Sendable {
    public init() {}

    /// In a real program this would ask a server.
    public func temperature(in city: String) async throws -> Int { throw Offline() }
}

public struct Adviser: Sendable {
    let station: Station = Station()

    public init() {}

    public func advice(for city: String) async -> String {
        for _ in 0..<3 {
            if let degrees: Int = try? await station.temperature(in: city) { return words(for: degrees) }
        }
        return "Look outside"
    }

    func words(for degrees: Int) -> String { degrees < 10 ? "Take a coat" : "No coat" }
}
