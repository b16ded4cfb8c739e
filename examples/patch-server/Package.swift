// swift-tools-version: 6.0
import PackageDescription

let package: Package = Package(
    name: "server",
    targets: [
        .target(name: "Pricing"),
        .executableTarget(name: "server", dependencies: ["Pricing"]),
    ]
)
