// swift-tools-version: 6.0
import PackageDescription

// In a package of your own, give Talon's git URL here.
let talon: Package.Dependency = .package(name: "Talon", path: Context.environment["TALON_SOURCE"] ?? "../..")

let package: Package = Package(
    name: "Weather",
    platforms: [.macOS(.v13)],
    dependencies: [talon],
    targets: [
        .target(name: "Weather"),
        .testTarget(name: "WeatherTests", dependencies: ["Weather", .product(name: "Talon", package: "Talon")]),
    ]
)
